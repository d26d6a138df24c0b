# Compares a pull request with its merge base, for any repository to call: see docs/github.md.
# The contributor's code runs here. So no step gets a token, and no cache is read or saved.
name: compare

on:
  workflow_call:
    inputs:
      harness:
        description: What pip installs to get repro-harness
        type: string
        required: true
      cases:
        description: The cases that the change must fix, and axes. By default, all cases are checked
        type: string
        default: ""

permissions: {}

env:
  HARNESS: ${{ inputs.harness }}

jobs:
  compare:
    # Under `pull_request_target`, the job could write to the default branch's caches.
    if: ${{ github.event_name == 'pull_request' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {fetch-depth: 0, persist-credentials: false}
      # The cases and settings are the base's, so that a change cannot rewrite its own judge.
      - env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: git checkout -q --detach "$BASE"
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: {python-version: "3.12"}
      - run: |
          pip install "$HARNESS"
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          repro doctor --install
      - env:
          CASES: ${{ inputs.cases }}
          CHANGE: ${{ github.event.pull_request.head.sha }}
        run: |
          read -ra words <<< "$CASES"
          repro compare "${words[@]}" --tests --untrusted --format markdown \
            --after "git+.@$CHANGE" --before "git+.@$(git merge-base HEAD "$CHANGE")" >> "$GITHUB_STEP_SUMMARY"
