# For lambda_collate and lmdb_pickle: every Python from 3.6 to 3.14, each with a torch of its time. About 20 GB.
matrix:
  - {name: Windows, platform: windows, python: [3.6, 3.7, 3.8, 3.9], packages: {torch: 1.8.1}}
  - {name: old torch, platform: linux, python: [3.6, 3.7], packages: {torch: 1.1.0}, env: &starts {START_METHOD: [fork, spawn]}}
  - {name: torch 1.8, platform: linux, python: [3.8, 3.9], packages: {torch: 1.8.1}, env: *starts}
  - {name: torch 1.11, platform: linux, python: 3.10, packages: {torch: 1.11.0}, env: *starts}
  - {name: the newest torch, platform: linux, python: 3.11..3.14, packages: {torch: latest}, env: *starts}
