title: "Importing dateutil.tz on Python 3.12 calls the deprecated utcfromtimestamp(), which stops any test suite that turns warnings into errors."
source: https://github.com/dateutil/dateutil/issues/1284
tags: [light]
symptom:
  warning: DeprecationWarning
  message: utcfromtimestamp
base:
  python: 3.12
  packages:
    python-dateutil: 2.8.2
matrix:
  - name: either side of both changes
    python: [3.12, 3.11]
    packages: {python-dateutil: [2.8.2, 2.9.0]}
expect:
  - verdict: pass
  - where: {python: ">=3.12", packages: {python-dateutil: "<2.9"}}
    verdict: fail
