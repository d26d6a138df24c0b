# Any case, on every Python from 3.6 to 3.14. Where a pin has no file for one, that cell is unbuildable.
matrix:
  - name: Python
    python: 3.6..3.14
