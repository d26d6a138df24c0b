name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions: {}
jobs:
  repro:
    permissions: {contents: read, pages: write, id-token: write}
    uses: ./.github/workflows/night.yml  # zizmor: ignore[self-repository] actionlint knows only this form
    with: {harness: ".", shards: 8}
