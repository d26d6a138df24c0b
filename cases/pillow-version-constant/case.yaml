title: "The PILLOW_VERSION constant was removed, put back in the next release because it broke dependants, then removed for good."
source: https://github.com/python-pillow/Pillow/issues/4130
tags: [light]
symptom:
  exception: ImportError
  message: 'cannot import name ''PILLOW_VERSION'''
base:
  python: 3.7
  packages:
    pillow: 7.0.0
matrix:
  - name: as reported
  - name: other releases
    packages: {pillow: [6.2.2, 7.1.0, 8.4.0, 9.0.0]}
expect:
  - verdict: pass
  - where: {packages: {pillow: [7.0.0, ">=9"]}}
    verdict: fail
