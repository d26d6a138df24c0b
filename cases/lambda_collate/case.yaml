title: A local lambda as torch's collate_fn cannot be sent to DataLoader workers
tags: [torch, windows]
notes: |
  Workers that are *spawned* get the collate function by pickle, which cannot name a lambda. Windows always spawns.
  Linux forks up to Python 3.13, and so hides the bug; from 3.14 it does not.

  The report names no torch version. The line numbers of its traceback fit 1.8.0 and 1.8.1 only.
  The cure is a function at the top of a module, with `functools.partial` for its arguments.
symptom:
  message: "Can't (pickle|get) local object"
subject: torch
base:
  platform: windows
  python: 3.7
  packages: {torch: 1.8.1}
matrix:
  - name: as reported
  - name: old torch
    platform: linux
    python: 3.6
    packages: {torch: 1.1.0}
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
  - name: a top-level function
    role: workaround
    env: {COLLATE: partial}
expect:
  - verdict: fail
  - where: {platform: linux, python: "<3.14", env: {START_METHOD: null}}
    verdict: pass
  - where: {env: {START_METHOD: fork}}
    verdict: pass
  - where: {env: {WORKERS: "0"}}
    verdict: pass
  - where: {env: {COLLATE: partial}}
    verdict: pass
