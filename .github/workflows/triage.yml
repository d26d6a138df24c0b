# Triages an issue when it gets a label, for any repository to call: see docs/github.md.
# The issue's text only ever travels as a file. No shell or expression sees it.
name: triage

on:
  workflow_call:
    inputs:
      harness:
        description: What pip installs to get repro-harness
        type: string
        required: true
      label:
        description: The label that asks for a reply
        type: string
        default: reproduce
      budget:
        description: The time for the triage, such as 10m
        type: string
        default: 10m
      post:
        description: Whether to post a reply that is reproduced and has a right cell to contrast with
        type: boolean
        default: false

permissions: {}

env:
  HARNESS: ${{ inputs.harness }}
  ISSUE: ${{ github.event.issue.html_url }}

jobs:
  fetch:
    if: ${{ github.event.label.name == inputs.label }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      issues: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: {python-version: "3.12"}
      - run: pip install "$HARNESS"
      - env:
          GH_TOKEN: ${{ github.token }}
        run: repro github fetch "$ISSUE" -o "$RUNNER_TEMP/issue.json"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: issue
          path: ${{ runner.temp }}/issue.json
          overwrite: true

  # The stranger's code runs here. No step of this job gets a token, and it saves no cache.
  run:
    needs: fetch
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: {python-version: "3.12"}
      - run: |
          pip install "$HARNESS"
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          repro doctor --install
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: issue
          path: ${{ runner.temp }}
      - env:
          BUDGET: ${{ inputs.budget }}
        run: |
          repro triage "$RUNNER_TEMP/issue.json" --name triaged-issue --budget "$BUDGET" >> "$GITHUB_STEP_SUMMARY"
          repro publish triaged-issue -o "$RUNNER_TEMP/workspace"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: workspace
          path: ${{ runner.temp }}/workspace
          include-hidden-files: true
          overwrite: true

  # It writes the reply anew from the stored results, so it posts no text as the other job left it.
  post:
    needs: run
    if: ${{ inputs.post }}
    runs-on: ubuntu-24.04
    concurrency: repro-reply-${{ github.event.issue.number }}
    permissions:
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: {python-version: "3.12"}
      - run: pip install "$HARNESS"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: workspace
          path: ${{ runner.temp }}/workspace
      - run: repro reply triaged-issue --root "$RUNNER_TEMP/workspace" -o "$RUNNER_TEMP/reply.md" --json > "$RUNNER_TEMP/answer.json"
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if jq -e '.outcome == "reproduced" and .evidence.contrast' "$RUNNER_TEMP/answer.json"; then
            repro github post "$ISSUE" "$RUNNER_TEMP/reply.md"
          else
            echo "Not posted: this reply needs a maintainer's eye. It is in the run job's summary." >> "$GITHUB_STEP_SUMMARY"
          fi
