title: LogisticRegression fits other coefficients to the same data from 1.4.0 on.
source: https://github.com/scikit-learn/scikit-learn/pull/26721
tags: [light]
outputs: true
base:
  python: 3.11
  packages:
    scikit-learn: 1.3.2
matrix:
  - packages: {scikit-learn: [1.2.2, 1.3.2, 1.4.0, 1.5.2]}
notes: |
  From 1.4.0 on, the solver minimises the mean loss and no longer the sum, so the same `tol` stops it at another point.
  Neither result is wrong, and the case has no symptom: it shows the size of the change.
