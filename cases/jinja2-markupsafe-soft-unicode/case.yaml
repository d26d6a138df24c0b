title: "Jinja2 2.11.3 sets no upper bound on MarkupSafe and stops importing once MarkupSafe drops a helper it uses."
source: https://github.com/pallets/jinja/issues/1594
tags: [light]
symptom:
  exception: ImportError
  message: 'cannot import name ''soft_unicode'''
base:
  python: 3.9
  as_of: 2023-06-01
  packages:
    jinja2: 2.11.3
matrix:
  - name: as reported
  - name: the day before MarkupSafe 2.1
    as_of: 2022-02-17
  - name: an older MarkupSafe
    role: workaround
    packages: {markupsafe: 2.0.1}
expect:
  - verdict: pass
  - where: {packages: {jinja2: "<3", markupsafe: ">=2.1"}}
    verdict: fail
