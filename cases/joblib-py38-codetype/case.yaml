title: "joblib 0.13.2 builds a code object by hand while importing, and Python 3.8 changed that constructor's arguments."
source: https://github.com/joblib/joblib/issues/917
tags: [light]
symptom:
  exception: TypeError
  message: 'an integer is required \(got type bytes\)'
base:
  python: 3.8
  as_of: 2019-02-14
  packages:
    joblib: 0.13.2
matrix:
  - name: as reported
  - name: other Pythons
    python: [3.7, 3.9]
  - name: a later joblib
    packages: {joblib: 0.14.1}
expect:
  - verdict: pass
  - where: {python: ">=3.8", packages: {joblib: "<0.14"}}
    verdict: fail
