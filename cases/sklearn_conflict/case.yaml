title: Importing scikit-learn crashes Paddle's DataLoader after the last batch
source: https://github.com/PaddlePaddle/Paddle/issues/34781
tags: [paddle, windows]
notes: |
  The process dies as the loader's iterator ends, and only if scikit-learn was imported. Yet scikit-learn's version
  makes no difference. `repro explain` finds the package that decides: **SciPy**, which scikit-learn imports. With SciPy
  1.7.1 the process dies, and with 1.7.2 it does not. Paddle 2.5.0 cures it too.

  **Seen**, under Wine:

  - The access violation happens in `ucrtbase.dll`, while it handles a C++ exception. The innermost frame of a package is
    in SciPy's `_distance_pybind.cp38-win_amd64.pyd`, and the one before it in Paddle's `core_avx.pyd`. The script never
    calls SciPy.
  - Loading that one module is enough, and it looks for pybind11's shared state under the same name as Paddle. A copy
    in which only that name is changed does no harm: `repro run sklearn_conflict script=pybind11_id.py env.RENAME=no,yes`.

  **Inferred:** Paddle ends its iterator with a C++ exception. Through the shared state, pybind11 hands that to SciPy's
  exception translator, which throws it again, and the crash follows from that. Why SciPy 1.6.3 passes, although it has
  modules with the same name for that state, is not known.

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
  - PyPI's paddlepaddle-gpu 2.1.2 on the CPU, where the reporter had the CUDA 11.0 build; PyPI's NumPy but in one row, where the reporter had conda's
matrix:
  - name: as reported
  - name: an older scikit-learn
    packages: {scikit-learn: 0.22.2}
  - name: conda-forge's NumPy  # the nearest build to the reporter's that could be had
    python: 3.9
    conda: {numpy: 1.21.6}
    packages: {numpy: 1.21.6}  # or Paddle's limit on NumPy would replace conda's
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
  - where: {env: {RENAME: "yes"}}
    verdict: pass
  - where: {platform: linux, image: null, packages: {paddlepaddle-gpu: 2.1.2}}  # it needs a glibc before 2.34
    verdict: error
