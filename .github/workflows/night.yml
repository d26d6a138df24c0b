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
      reports:
        description: The workspace's reports folder, if the workspace is not at the top
        type: string
        default: reports
concurrency: repro-night
env:
  HARNESS: ${{ inputs.harness }}
  REPORTS: ${{ inputs.reports }}
  REPRO_CACHE: ~/repro-store

jobs:
  plan:
    runs-on: ubuntu-24.04
    permissions: {contents: read}
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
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
    permissions: {contents: read}
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: {python-version: "3.12"}
      - run: |
          pip install "$HARNESS"
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          repro doctor --install
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/repro-store
          key: repro-store-${{ strategy.job-index }}-${{ github.run_id }}
          restore-keys: repro-store-${{ strategy.job-index }}-
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ inputs.reports }}/runs
          key: repro-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: repro-history-
      - name: Run this shard; the merge decides whether the night fails
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          repro nightly --shard "$SHARD" --changed --budget 3h --json > night.json || test -s night.json
          repro publish --run "$(jq -r .id night.json)" -o "$RUNNER_TEMP/public"
          rm -r "$REPORTS/runs/$(jq -r .id night.json)"
          # A repository has 10 GB of cache. Two nights' stores must leave room for the history.
          repro cache prune --max-size "$((4000 / SHARDS))MB"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: shard-${{ strategy.job-index }}
          path: ${{ runner.temp }}/public/reports/runs
          include-hidden-files: true
          overwrite: true

  merge:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions: {contents: read}
    env:
      # Artifacts outlast a re-run, and Pages refuses two of one name.
      SITE: site-${{ github.run_attempt }}
    outputs:
      site: ${{ steps.site.outcome }}
      artifact: ${{ env.SITE }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: {python-version: "3.12"}
      - run: pip install "$HARNESS"
      - id: history
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ inputs.reports }}/runs
          key: repro-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: repro-history-
      - if: ${{ !steps.history.outputs.cache-matched-key }}
        run: echo "::warning::No earlier night is in the cache, so tonight can show no change."
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          merge-multiple: true  # or a single shard would be laid out otherwise than several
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
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ inputs.reports }}/runs
          key: repro-history-${{ github.run_id }}-${{ github.run_attempt }}
      - id: site
        uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          name: ${{ env.SITE }}
          path: reports/site
      - name: Fail on a surprise, a confirmed change or a missing shard
        env:
          CODE: ${{ steps.merge.outputs.code }}
        run: exit "$CODE"

  publish:  # zizmor: ignore[excessive-permissions]
    needs: merge
    if: ${{ !cancelled() && inputs.publish && needs.merge.outputs.site == 'success' }}
    runs-on: ubuntu-24.04
    # It takes the caller's permissions. Naming them would stop a caller who does not publish.
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: ${{ needs.merge.outputs.artifact }}
