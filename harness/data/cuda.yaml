# Which CUDA builds exist, and what they need. docs/cuda.md explains the keys.
frameworks:
  # CUDA versions: PyTorch's install page, and RELEASE.md in https://github.com/pytorch/pytorch.
  # On aarch64, PyPI has CPU builds: https://github.com/pytorch/pytorch/issues/160162 and /168065.
  - packages: [torch, torchvision, torchaudio]
    index: https://download.pytorch.org/whl/{tag}
    cpu_index: https://download.pytorch.org/whl/cpu
    version: "{version}+{tag}"
    pypi: {windows: cpu, macos: cpu, linux-aarch64: cpu}
    releases:
      - {versions: "==1.7.*", cuda: [9.2, 10.1, 10.2, 11.0], pypi: {linux: 10.2}}
      - {versions: "==1.8.*", cuda: [10.1, 10.2, 11.1], pypi: {linux: 10.2}}
      - {versions: "==1.9.*", cuda: [10.2, 11.1], pypi: {linux: 10.2}}
      - {versions: "==1.10.*", cuda: [10.2, 11.1, 11.3], pypi: {linux: 10.2}}
      - {versions: "==1.11.*", cuda: [10.2, 11.3, 11.5], pypi: {linux: 10.2}}
      - {versions: "==1.12.*", cuda: [10.2, 11.3, 11.6], pypi: {linux: 10.2}}
      - {versions: "==1.13.*", cuda: [11.6, 11.7], pypi: {linux: 11.7}}
      - {versions: "==2.0.*", cuda: [11.7, 11.8], pypi: {linux: 11.7}}
      - {versions: ">=2.1,<2.4", cuda: [11.8, 12.1], pypi: {linux: 12.1}}
      - {versions: "==2.4.*", cuda: [11.8, 12.1, 12.4], pypi: {linux: 12.1}}
      - {versions: "==2.5.*", cuda: [11.8, 12.1, 12.4], pypi: {linux: 12.4}}
      - {versions: "==2.6.*", cuda: [11.8, 12.4, 12.6], pypi: {linux: 12.4}}
      - versions: "==2.7.*"
        cuda: [11.8, 12.6, 12.8]
        pypi: {linux: 12.6}
        capabilities: {">=12.8": ">=7.5"}
      # From 2.8 on, CUDA 12.8 and 12.9 builds start at Volta: https://github.com/pytorch/pytorch/pull/158700
      - versions: "==2.8.*"
        cuda: [12.6, 12.8, 12.9]
        pypi: {linux: 12.8}
        capabilities: {">=12.8": ">=7.0"}
      - versions: ">=2.9,<2.11"
        cuda: [12.6, 12.8, 12.9, 13.0]
        pypi: {linux: 12.8}
        capabilities: {">=12.8": ">=7.0"}
      - {versions: "<1.7"}
  # From 2.11 on, they start at Turing: https://github.com/pytorch/pytorch/pull/175253
  - packages: [torch, torchvision, torchaudio]
    index: https://download.pytorch.org/whl/{tag}
    cpu_index: https://download.pytorch.org/whl/cpu
    version: "{version}+{tag}"
    pypi: {windows: cpu, macos: cpu}
    releases:
      - {versions: ">=2.11", capabilities: {">=12.8": ">=7.5"}}
  # Paddle's facts are from the versions of docs/install/pip/ in https://github.com/PaddlePaddle/docs.
  # 2.6.2 is named like the releases before it, but lies in the indexes of those after it.
  - packages: [paddlepaddle-gpu]
    cpu_package: paddlepaddle
    index: https://www.paddlepaddle.org.cn/packages/stable/{tag}
    version: "{version}.post{digits}"
    releases:
      - {versions: "==2.6.2", cuda: [11.2, 11.6, 11.7, 11.8, 12.0], pypi: {linux: 11.8, windows: 11.8}}
  - packages: [paddlepaddle-gpu]
    cpu_package: paddlepaddle
    index: https://www.paddlepaddle.org.cn/whl/{platform}/mkl/avx/stable.html
    cpu_index: https://www.paddlepaddle.org.cn/whl/{platform}/mkl/avx/stable.html
    version: "{version}.post{digits}"
    releases:
      - {versions: "==2.0.*", cuda: [9.0, 10.0, 10.1, 10.2, 11.0], pypi: {linux: 10.2, windows: 10.2}}
      - {versions: "==2.1.*", cuda: [10.1, 10.2, 11.0, 11.2], pypi: {linux: 10.2, windows: 10.2}}
      - {versions: "==2.2.*", cuda: [10.1, 10.2, 11.0, 11.1, 11.2], pypi: {linux: 10.2, windows: 10.2}}
      - {versions: "==2.3.*", cuda: [10.1, 10.2, 11.0, 11.1, 11.2, 11.6], pypi: {linux: 10.2, windows: 10.2}}
      - {versions: "==2.4.*", cuda: [10.2, 11.2, 11.6, 11.7], pypi: {linux: 10.2, windows: 10.2}}
      - {versions: "==2.5.*", cuda: [10.2, 11.2, 11.6, 11.7, 11.8, 12.0], pypi: {linux: 11.8, windows: 11.8}}
      - {versions: "==2.6.*", cuda: [11.2, 11.6, 11.7, 11.8, 12.0], pypi: {linux: 11.8, windows: 11.8}}
      - {versions: "<2"}
  - packages: [paddlepaddle-gpu]
    cpu_package: paddlepaddle
    index: https://www.paddlepaddle.org.cn/packages/stable/{tag}
    cpu_index: https://www.paddlepaddle.org.cn/packages/stable/cpu
    releases:
      # The pre-releases are installed from packages/stable/cu118 and cu123.
      - {versions: ">=3.0.0b0,<=3.0.0rc1", cuda: [11.8, 12.3]}
      - {versions: "==3.0.*", cuda: [11.8, 12.6]}
      - {versions: ">=3.1,<3.3", cuda: [11.8, 12.6, 12.9]}
      - {versions: ">=3.3"}
# A build runs on any driver of its major version, from these on:
# https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html
drivers:
  "==11.*": ">=450.80.02"
  "==12.*": ">=525"
  "==13.*": ">=580"
# The cards that each toolkit compiles for. CUDA 13 starts at Turing: https://github.com/pytorch/pytorch/issues/157517
capabilities:
  "<10": ">=3.0,<7.6"
  "<11": ">=3.0,<8"
  "<11.8": ">=3.5,<9"
  "<12": ">=3.5,<10"
  "<12.8": ">=5.0,<10"
  "<13": ">=5.0"
  ">=13": ">=7.5"
