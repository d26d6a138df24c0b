title: "read_csv kills the interpreter on a hexadecimal id that begins like a number with a very long exponent."
source: https://github.com/pandas-dev/pandas/issues/38753
tags: [light]
symptom:
  signal: SIGSEGV
base:
  python: 3.8
  packages:
    pandas: 1.2.0
matrix:
  - name: as reported
  - name: its neighbours
    packages: {pandas: [1.1.5, 1.2.1]}
expect:
  - verdict: pass
  - where: {packages: {pandas: 1.2.0}}
    verdict: fail
