title: "nsmallest() takes time in the square of the length when all rows share one label."
source: https://github.com/pandas-dev/pandas/issues/55767
tags: [light]
symptom:
  slower: {than: {packages: {pandas: 3.0.1}}, by: 5}
base:
  python: 3.11
  packages:
    pandas: 2.1.1
matrix:
  - packages: {pandas: [2.1.1, 2.3.3, 3.0.0]}
expect:
  - verdict: pass
  - where: {packages: {pandas: "<3"}}
    verdict: fail
