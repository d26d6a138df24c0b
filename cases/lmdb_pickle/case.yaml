title: A dataset that holds an open LMDB environment cannot be sent to DataLoader workers
tags: [torch, windows]
notes: |
  Workers that are *spawned* get the dataset by pickle, and an open `lmdb.Environment` cannot be pickled. Windows always
  spawns. Linux forks up to Python 3.13, and so hides the bug; from 3.14 it does not.

  The report names no versions. Its traceback fits torch 1.1.0 on Python 3.6.
  The cure is to open the database in each worker, when the first sample is read.
symptom:
  exception: TypeError
  message: "can(no|')t pickle '?(lmdb[.\\w]*\\.)?Environment'? object"
subject: torch
base:
  platform: windows
  python: 3.6
  packages: {torch: 1.7.1, lmdb: "*"}
differs_from_report:
  - torch 1.7.1 on Windows, where the reporter had 1.1.0, of which PyPI has no Windows wheel
matrix:
  - name: as reported
  - name: the reporter's torch
    platform: linux
    packages: {torch: 1.1.0}
    env: {START_METHOD: [fork, spawn]}
  - name: conda-forge's oldest torch  # it has none for Windows from that time
    platform: linux
    conda: {pytorch: 1.6.0=cpu*}
    packages: {torch: null}
    env: {START_METHOD: [fork, spawn]}
  - name: current torch
    platform: linux
    python: 3.14
    packages: {torch: 2.16.0}
    env: {START_METHOD: [fork, spawn]}
  - name: current torch, default start method
    platform: linux
    python: 3.14
    packages: {torch: 2.16.0}
  - name: no workers
    role: control
    env: {WORKERS: "0"}
  - name: open it in each worker
    role: workaround
    env: {OPEN: late}
expect:
  - verdict: fail
  - where: {platform: linux, python: "<3.14", env: {START_METHOD: null}}
    verdict: pass
  - where: {env: {START_METHOD: fork}}
    verdict: pass
  - where: {env: {WORKERS: "0"}}
    verdict: pass
  - where: {env: {OPEN: late}}
    verdict: pass
