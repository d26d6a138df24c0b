title: PaddleOCR's KIE training stops with a division by zero in an integer floor division on the GPU
source: https://github.com/PaddlePaddle/PaddleOCR/issues/7549
tags: [paddle, windows, gpu]
notes: |
  **This bug has not been reproduced.** The reporter's cell needs Windows and an NVIDIA GPU, and has never run.
  On the CPU the division is right. The control divides by a real zero: it shows that the symptom can be recognised,
  and says nothing of the bug.

  Paddle's pull request 45051 mends this assertion firing on divisors that are not zero under CUDA 11.2. That this is
  the reporter's bug is an inference. `CUDA_LAUNCH_BLOCKING` makes the error surface at the division itself.
symptom:
  output: 'Integer division by zero encountered in (\(floor\) )?divide'
base:
  platform: windows
  python: 3.8
  cuda: "11.2"
  packages: {paddlepaddle-gpu: 2.3.2}
  env: {CUDA_LAUNCH_BLOCKING: "1"}
differs_from_report:
  - the reporter trained on a GPU, and a pass on the CPU says nothing of that
  - the one division, not PaddleOCR's training; the CUDA version is a guess
matrix:
  - name: as reported
  - name: on the CPU
    cuda: null
  - name: on the CPU, in conda
    cuda: null
    conda: {numpy: 1.23.5}
  - name: on the CPU
    platform: linux
    python: 3.10
    cuda: null
    packages: {paddlepaddle-gpu: null, paddlepaddle: [2.6.2, 3.0.0, latest]}
  - name: a divisor that really is zero
    role: control
    cuda: null
    env: {DIVISOR: "0"}
expect:
  - where: {cuda: [null, cpu]}
    verdict: pass
  - where: {env: {DIVISOR: "0"}}
    verdict: fail
