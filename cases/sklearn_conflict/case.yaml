title: Importing scikit-learn crashes Paddle's DataLoader after the last batch
source: https://github.com/PaddlePaddle/Paddle/issues/34781
tags: [paddle, windows]
notes: |
  The process dies as the loader's iterator ends, and only if scikit-learn was imported. Yet scikit-learn's version
  makes no difference. `repro explain` finds the package that decides: **SciPy**, which scikit-learn imports. With SciPy
  1.7.1 the process dies, and with 1.7.2 it does not. Paddle 2.5.0 cures it too. Why is not known.

  The report also speaks of growing memory. The table shows the peak with the import and without it.
timeout: 180
symptom:
  exit_code: 0xC0000005
base:
  platform: windows
  python: 3.8
  as_of: 2021-08-10
  packages: {paddlepaddle-gpu: 2.1.2, scikit-learn: 0.24.2, numpy: 1.21.1}
  env: {IMPORT_SKLEARN: "yes"}
differs_from_report:
  - PyPI's paddlepaddle-gpu 2.1.2 on the CPU, where the reporter had the CUDA 11.0 build; NumPy from PyPI, not conda
matrix:
  - name: as reported
  - name: an older scikit-learn
    packages: {scikit-learn: 0.22.2}
  - name: a later Paddle
    platform: [windows, linux]
    as_of: release
    packages: {paddlepaddle-gpu: null, paddlepaddle: 2.6.2, numpy: null}
  - name: a later SciPy
    role: workaround
    packages: {scipy: 1.7.2}
  - name: without the import
    role: control
    env: {IMPORT_SKLEARN: "no"}
expect:
  - verdict: pass
  - where: {platform: windows, packages: {paddlepaddle-gpu: "<2.5", scipy: ">=1.4.1,<1.7.2"}, env: {IMPORT_SKLEARN: "yes"}}
    verdict: fail
  - where: {platform: linux, image: null, packages: {paddlepaddle-gpu: 2.1.2}}  # it needs a glibc before 2.34
    verdict: error
