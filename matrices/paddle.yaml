# For sklearn_conflict and string_samples: Paddle from 2.1 to the newest. About 10 GB, and Docker.
matrix:
  - name: Windows
    platform: windows
    python: 3.8
    as_of: release
    packages: {paddlepaddle: null, paddlepaddle-gpu: [2.1.2, 2.3.2], numpy: null}
  - name: Paddle 2.1.2 on this machine's glibc, and on Debian 11's
    platform: linux
    python: 3.8
    as_of: 2021-08-10
    image: [null, "debian:11"]
    packages: {paddlepaddle: null, paddlepaddle-gpu: 2.1.2}
  - name: Linux
    platform: linux
    python: 3.9
    as_of: release
    packages: {paddlepaddle-gpu: null, paddlepaddle: [2.6.2, 3.0.0, latest], numpy: null}
