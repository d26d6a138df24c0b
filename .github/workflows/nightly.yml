name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions: {contents: read, pages: write, id-token: write}
jobs:
  repro:
    uses: ./.github/workflows/night.yml
    with: {harness: ".", shards: 8}
