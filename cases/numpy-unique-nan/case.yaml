title: "unique() keeps every NaN of its input, since no NaN equals its neighbour after sorting."
source: https://github.com/numpy/numpy/issues/2111
tags: [light]
symptom:
  prints: "array([4.5, nan, nan, nan])"
healthy:
  prints: "array([4.5, nan])"
base:
  python: 3.9
  packages:
    numpy: 1.20.3
matrix:
  - name: the last bad release
  - name: the fix
    packages: {numpy: 1.21.0}
expect:
  - verdict: pass
  - where: {packages: {numpy: "<1.21"}}
    verdict: fail
