# What the importer knows of packages. All names on the right are PyPI's.

# Import names, conda names and spoken names that differ from PyPI's.
aliases: {
  sklearn: scikit-learn, skimage: scikit-image, pil: pillow, cv2: opencv-python, opencv: opencv-python,
  py-opencv: opencv-python, yaml: pyyaml, bs4: beautifulsoup4, dateutil: python-dateutil, attr: attrs, jwt: pyjwt,
  dotenv: python-dotenv, openssl: pyopenssl, crypto: pycryptodome, serial: pyserial, zmq: pyzmq, git: gitpython,
  docx: python-docx, pptx: python-pptx, fitz: pymupdf, magic: python-magic, mysqldb: mysqlclient, grpc: grpcio,
  psycopg2: psycopg2-binary, pytorch: torch, paddle: paddlepaddle, 飞桨: paddlepaddle, ppdet: paddledet, ppocr: paddleocr,
  tf: tensorflow, google.protobuf: protobuf, pkg-resources: setuptools, mpl-toolkits: matplotlib, imblearn: imbalanced-learn,
  umap: umap-learn, faiss: faiss-cpu, absl: absl-py, hydra: hydra-core, rest-framework: djangorestframework,
  matplotlib-base: matplotlib, numpy-base: numpy, pytables: tables, msgpack-python: msgpack, python-lmdb: lmdb,
  dask-core: dask, seaborn-base: seaborn, py-xgboost: xgboost, python-graphviz: graphviz, python-tzdata: tzdata,
  python-xxhash: xxhash, brotli-python: brotli, pyqt: pyqt5, torchtriton: triton, mpl: matplotlib,
  antlr4: antlr4-python3-runtime, pylab: matplotlib, erfa: pyerfa,
}

# The top-level module of a package, where it is not the package's name.
modules: {
  scikit-learn: sklearn, scikit-image: skimage, pillow: PIL, opencv-python: cv2, pyyaml: yaml, beautifulsoup4: bs4,
  python-dateutil: dateutil, paddlepaddle: paddle, pyjwt: jwt, pyzmq: zmq, grpcio: grpc, protobuf: google.protobuf,
  djangorestframework: rest_framework, imbalanced-learn: imblearn, umap-learn: umap, tensorboardx: tensorboardX,
  cython: Cython,
}

# Packages that give the same module, of which an environment has one.
twins:
  - [paddlepaddle, paddlepaddle-gpu]
  - [opencv-python, opencv-python-headless, opencv-contrib-python, opencv-contrib-python-headless]
  - [tensorflow, tensorflow-cpu, tensorflow-gpu, tensorflow-macos, tf-nightly]
  - [onnxruntime, onnxruntime-gpu]
  - [faiss-cpu, faiss-gpu]
  - [psycopg2-binary, psycopg2]

# Further names that count as a package when prose puts a version after them.
known: [
  accelerate, aiohttp, albumentations, bitsandbytes, catboost, celery, click, cryptography, cython, datasets, deepspeed,
  diffusers, django, fastapi, flask, flax, gensim, gradio, h5py, httpx, huggingface-hub, jax, jaxlib, jinja2, joblib, keras,
  librosa, lightgbm, lightning, lmdb, lxml, markupsafe, matplotlib, mmcv, mmdet, mxnet, networkx, nltk, numba, numpy, onnx,
  openpyxl, paddlehub, paddlenlp, paddleseg, paddlespeech, paddlex, pandas, peft, plotly, polars, pyarrow, pycocotools,
  pydantic, pytest, pytorch-lightning, ray, requests, rich, safetensors, scipy, seaborn, sentence-transformers, shap,
  shapely, spacy, sqlalchemy, statsmodels, sympy, tensorboard, tensorboardx, threadpoolctl, timm, tokenizers, torchaudio,
  torchvision, tqdm, transformers, ultralytics, urllib3, vllm, werkzeug, xarray, xgboost,
  astroid, astropy, black, cartopy, docutils, fastparquet, flake8, isort, mpmath, mypy, netcdf4, pylint, ruff, sphinx, zarr,
]

# conda packages that hold no Python code, and yet are PyPI's package of the same name.
native: [mkl, intel-openmp, tbb]

# Anaconda's NumPy is tied to its BLAS library. conda-forge's takes whichever `libblas` names.
conda_variants:
  mkl: {libblas: "*=*mkl"}
  openblas: {libblas: "*=*openblas"}
  libopenblas: {libblas: "*=*openblas"}

# What starts or watches a script, and is no part of it.
tools: [
  debugpy, pydevd, ipython, ipykernel, jupyter-client, jupyter-core, nbclient, traitlets, tornado, pluggy, pytest, pip,
  setuptools, wheel, conda, spyder-kernels,
]

# Modules that are most likely the reporter's own, whatever PyPI has under that name.
own: [
  app, common, config, configs, core, data, dataloader, dataset, helper, helpers, lib, loss, main, model, models, module,
  mymodule, net, network, scripts, settings, src, test, tests, testing, tools, train,
  util, utils, myapp, myproject, mysite, project, example, foo, bar, views, forms, urls, pkg, package, mypackage,
]

# Lines of the standard library that many tracebacks pass through, and the Pythons that have them there.
landmarks:
  runpy.py _run_module_as_main: {193: ["3.6", "3.7", "3.8"], 194: ["3.8"], 197: ["3.9"], 196: ["3.10"]}
  multiprocessing/process.py start: {105: ["3.6"], 112: ["3.7"]}
  multiprocessing/process.py _bootstrap: {258: ["3.6"], 297: ["3.7"], 315: ["3.8", "3.9", "3.10"]}
  threading.py _bootstrap_inner: {916: ["3.6"], 926: ["3.7"], 932: ["3.8"], 980: ["3.9"], 1016: ["3.10"], 1045: ["3.11"]}

# Code that needs a GPU, as a verbose regular expression; and code that asks whether there is one.
gpu_use: |
  \.cuda\(\) | ["'] (?: cuda | gpu ) (?: :\d+ )? ["'] | CUDAPlace | ["']/(?:device:)?GPU:\d
  | \b (?: import | from ) [ ] (?: cupy | cudf | cuml ) \b
gpu_check: is_available|is_compiled_with_cuda|device_count
