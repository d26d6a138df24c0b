# For a case whose subject is torch or Paddle. A CUDA version that its release never had is unbuildable.
matrix:
  - name: the reported release
    cuda: [cpu, "10.2"]
  - name: the newest release
    subject: latest
    cuda: [cpu, "12.6"]
