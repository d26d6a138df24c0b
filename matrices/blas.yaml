# The same NumPy on two BLAS libraries: repro run CASE matrix=blas
matrix:
  - platform: linux
    conda: {numpy: "*", libblas: ["*=*mkl", "*=*openblas"]}
    packages: {numpy: null}
