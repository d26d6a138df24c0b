title: "PyYAML 5.4.1 puts no upper bound on Cython, and no longer builds from source with Cython 3."
source: https://github.com/yaml/pyyaml/issues/724
tags: [light]
symptom:
  install: cython_sources
base:
  python: "3.10"
  as_of: 2023-07-18
  packages:
    pyyaml: 5.4.1
matrix:
  - name: either side of Cython 3
    as_of: [2023-07-18, 2023-07-10]
  - name: the release that bounds Cython
    packages: {pyyaml: 6.0.1}
expect:
  - verdict: pass
  - where: {as_of: 2023-07-18, packages: {pyyaml: "<6.0.1"}}
    verdict: fail
