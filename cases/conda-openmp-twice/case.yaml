title: With conda's NumPy and pip's torch, a process ends as it loads a second OpenMP runtime
source: https://github.com/pytorch/pytorch/issues/191367
tags: [torch, windows, conda]
notes: |
  conda-forge's NumPy multiplies matrices with MKL, which runs on LLVM's `libomp.dll`. PyPI's torch brings Intel's
  `libiomp5md.dll`. The runtime that starts second sees the first, and ends the process. PyPI's NumPy has OpenBLAS,
  which needs neither.
symptom:
  output: 'OMP: Error #15'
base:
  platform: windows
  python: 3.11
  conda: {numpy: 2.4.2, libblas: "*=*mkl", mkl: 2025.3.0, llvm-openmp: 22.1.5}
  packages: {torch: 2.6.0}
matrix:
  - name: conda's NumPy
  - name: PyPI's NumPy
    conda: {numpy: null, libblas: null, mkl: null, llvm-openmp: null}
    packages: {numpy: 2.4.2}
expect:
  - verdict: fail
  - {where: {conda: {numpy: null}}, verdict: pass}
