title: "A brute-force nearest-neighbour classifier cannot predict from a DataFrame, because it takes the frame's flags attribute for NumPy's."
source: https://github.com/scikit-learn/scikit-learn/issues/26768
tags: [light]
symptom:
  exception: AttributeError
  message: '''Flags'' object has no attribute ''c_contiguous'''
base:
  python: 3.10
  packages:
    scikit-learn: 1.3.0
    pandas: "*"
matrix:
  - name: as reported
  - name: its neighbours
    packages: {scikit-learn: [1.2.2, 1.3.1]}
expect:
  - verdict: pass
  - where: {packages: {scikit-learn: 1.3.0}}
    verdict: fail
