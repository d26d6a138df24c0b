title: "ParquetWriter kills the interpreter when its schema is None; the fix is a TypeError."
source: https://github.com/apache/arrow/issues/35858
tags: [light]
symptom:
  signal: SIGSEGV
healthy:
  exception: TypeError
  message: schema
base:
  python: 3.11
  packages:
    pyarrow: 12.0.0
matrix:
  - name: as reported
  - name: either side of the fix
    packages: {pyarrow: [12.0.1, 13.0.0]}
expect:
  - verdict: pass
  - where: {packages: {pyarrow: "<13"}}
    verdict: fail
