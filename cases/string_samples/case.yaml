title: Paddle's DataLoader gives no batches, and no error, when samples hold only strings
source: https://github.com/PaddlePaddle/Paddle/issues/63725
tags: [paddle]
notes: |
  The loop over the loader ends at once, so a training script exits 0 without having trained. That is why the script
  counts batches. One array in each sample brings all of them back, which is also the way around the bug.
symptom:
  exception: AssertionError
  message: the loader gave 0 batches
base:
  platform: linux
  python: 3.10
  packages: {paddlepaddle: 2.6.2}
  env: {WORKERS: "2"}
differs_from_report:
  - the report names no Paddle version; 2.6.2 is the oldest release of its time that PyPI keeps
matrix:
  - name: only strings
    packages: {paddlepaddle: [2.6.2, 3.0.0, latest]}
    env: {WORKERS: ["2", "0"]}
  - name: one array in each sample
    role: control
    packages: {paddlepaddle: [2.6.2, latest]}
    env: {SAMPLE: mixed}
  - name: torch's loader
    role: control
    python: 3.7
    packages: {paddlepaddle: null, torch: 1.8.1}
    env: {FRAMEWORK: torch}
expect:
  - verdict: fail
  - where: {env: {SAMPLE: mixed}}
    verdict: pass
  - where: {env: {FRAMEWORK: torch}}
    verdict: pass
  - where: {platform: linux, image: null, packages: {paddlepaddle-gpu: 2.1.2}}  # it needs a glibc before 2.34
    verdict: error
