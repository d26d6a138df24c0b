# What the night adds to each case's own matrix: is the bug still there today?
matrix:
  - name: the newest release
    subject: latest
