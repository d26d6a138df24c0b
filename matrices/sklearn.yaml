# For sklearn_conflict: the releases of scikit-learn that Python 3.8 has.
matrix:
  - name: scikit-learn
    packages: {scikit-learn: [0.22.2, 0.23.2, 0.24.2, 1.0.2, 1.1.3, 1.3.2]}
