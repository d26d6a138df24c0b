title: "to_sql fails only when pandas is 2.2 or newer AND SQLAlchemy is older than 2.0; moving either one cures it, and no declared requirement forbids the pair."
source: https://github.com/pandas-dev/pandas/issues/57053
tags: [light]
symptom:
  exception: AttributeError
  message: '''Engine'' object has no attribute ''cursor'''
base:
  python: 3.10
  packages:
    pandas: 2.2.0
    sqlalchemy: 1.4.39
matrix:
  - name: either side of both changes
    packages: {pandas: [2.2.0, 2.1.4], sqlalchemy: [1.4.39, 2.0.0]}
expect:
  - verdict: pass
  - where: {packages: {pandas: ">=2.2", sqlalchemy: "<2"}}
    verdict: fail
