# What makes a script's HTTP clients use the harness's proxy, beside HTTP_PROXY and HTTPS_PROXY.

# Variables that name the file of trusted authorities.
certificates: [SSL_CERT_FILE, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE, GIT_SSL_CAINFO, AWS_CA_BUNDLE]

variables:
  HF_HUB_DISABLE_XET: "1"  # that protocol asks for a new token each time, so it cannot be replayed
  HF_HUB_DISABLE_TELEMETRY: "1"
  HF_UPDATE_DOWNLOAD_COUNTS: "0"  # `datasets` counts each load on another host
  DISABLE_SAFETENSORS_CONVERSION: "1"  # `transformers` would ask for one with a POST
