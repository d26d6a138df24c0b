# One night of a workspace, for any repository to call: see docs/nightly.md.
name: night
on:
  workflow_call:
    inputs:
      harness:
        description: What pip installs to get repro-harness
        type: string
        required: true
      shards:
        description: The most jobs to share the cells among
        type: number
        default: 4
      publish:
        description: Whether to publish the site on GitHub Pages
        type: boolean
        default: true
concurrency: repro-night
env:
  HARNESS: ${{ inputs.harness }}
  REPRO_CACHE: ~/repro-store

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install "$HARNESS"
      - id: plan
        env:
          MOST: ${{ inputs.shards }}
        run: |
          repro check
          repro plan --nightly --json > plan.json
          shards=$(jq -c --argjson most "$MOST" '[.cells | length, $most, 256] | min | . as $n | [range($n) | "\(. + 1)/\($n)"]' plan.json)
          echo "shards=$shards" >> "$GITHUB_OUTPUT"

  shard:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: |
          pip install "$HARNESS"
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          repro doctor --install
      - uses: actions/cache@v4
        with:
          path: ~/repro-store
          key: repro-store-${{ strategy.job-index }}-${{ github.run_id }}
          restore-keys: repro-store-${{ strategy.job-index }}-
      - uses: actions/cache/restore@v4
        with:
          path: reports/runs
          key: repro-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: repro-history-
      - name: Run this shard; the merge decides whether the night fails
        env:
          SHARD: ${{ matrix.shard }}
        run: |
          repro nightly --shard "$SHARD" --changed --budget 3h --json > night.json || test -s night.json
          mv "reports/runs/$(jq -r .id night.json)" "$RUNNER_TEMP/shard"
          repro cache prune --max-size 2GB
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ strategy.job-index }}
          path: ${{ runner.temp }}/shard
          include-hidden-files: true
          overwrite: true

  merge:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    outputs:
      site: ${{ steps.site.outcome }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install "$HARNESS"
      - uses: actions/cache/restore@v4
        with:
          path: reports/runs
          key: repro-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: repro-history-
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - id: merge
        run: |
          code=0
          repro merge "$RUNNER_TEMP"/shards/*/run.json || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          test "$code" -ne 2
          repro prune --keep 60
          repro report --format html -o reports/site
          repro report --format junit -o reports/site/junit.xml
          repro report --format markdown --limit 1000000 >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v4
        with:
          path: reports/runs
          key: repro-history-${{ github.run_id }}-${{ github.run_attempt }}
      - id: site
        uses: actions/upload-pages-artifact@v3
        with: {path: reports/site}
      - name: Fail on a surprise, a confirmed change or a missing shard
        env:
          CODE: ${{ steps.merge.outputs.code }}
        run: exit "$CODE"

  publish:
    needs: merge
    if: ${{ !cancelled() && inputs.publish && needs.merge.outputs.site == 'success' }}
    runs-on: ubuntu-24.04
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
