title: "Printing an already coloured word that has to be wrapped never returns, because a leading zero-width character stalls the splitting loop."
source: https://github.com/Textualize/rich/issues/3958
timeout: 20
tags: [light]
symptom:
  hang: true
base:
  python: 3.12
  packages:
    rich: 14.3.2
matrix:
  - name: as reported
  - name: its neighbours
    packages: {rich: [14.3.1, 14.3.3]}
expect:
  - verdict: pass
  - where: {packages: {rich: 14.3.2}}
    verdict: fail
