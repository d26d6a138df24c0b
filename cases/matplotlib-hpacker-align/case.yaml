title: HPacker puts its children at the top when asked for the bottom.
source: https://github.com/matplotlib/matplotlib/pull/24570
tags: [light]
outputs: true
base:
  python: 3.11
  packages:
    matplotlib: 3.6.3
matrix:
  - packages: {matplotlib: [3.6.0, 3.6.3, 3.7.0]}
notes: The script prints nothing. Only its figure shows the bug, and the fix in 3.7.0.
