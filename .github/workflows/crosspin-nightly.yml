# Cells run other people's newest releases. So the jobs that install anything can only read, and the two jobs that
# can write install nothing.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

env:
  CROSSPIN: "."

jobs:
  lock:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "$CROSSPIN"
      # Earlier nights' results, so that a night that ran out of time goes on before its pull request is merged.
      - uses: actions/cache/restore@v5
        with:
          path: reports/latest/linux-*
          key: latest-${{ github.run_id }}
          restore-keys: latest-
      - run: crosspin nightly --only lock
      - run: crosspin lock --platform macos-arm64
      - uses: actions/upload-artifact@v7
        with:
          name: plan
          path: |
            matrix
            reports

  run:
    needs: lock
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "$CROSSPIN"
      - uses: actions/download-artifact@v7
        with:
          name: plan
          path: .
      # uv's cache keeps each torch, at 5 GB, so that it is downloaded once. These SDKs make way for it.
      - run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - run: crosspin nightly --shard "$SHARD" --budget 240
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: reports/latest/shards

  # Only a Mac can predict with Core ML. A difference shows in the job's status, and its results are kept apart.
  macos:
    needs: lock
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "$CROSSPIN"
      - uses: actions/download-artifact@v7
        with:
          name: plan
          path: .
      - run: crosspin run --quick --no-forced --shard 1/1
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: macos
          path: reports/latest/shards

  report:
    needs: [lock, run, macos]
    if: ${{ !cancelled() && needs.lock.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 180
    outputs:
      written: ${{ steps.site.outcome == 'success' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "$CROSSPIN"
      - uses: actions/download-artifact@v7
        with:
          name: plan
          path: .
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: arrived/linux
      - uses: actions/download-artifact@v7
        with:
          pattern: macos
          path: arrived/macos
      # uv's cache keeps each torch, at 5 GB, so that it is downloaded once. These SDKs make way for it.
      - run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - run: crosspin merge arrived/macos && crosspin accept --platform macos-arm64
        continue-on-error: true
      - run: crosspin merge arrived/linux
      # A search's next cell depends on its last, so searches go on here and not in shards.
      - run: crosspin nightly --only run --budget 60
        continue-on-error: true
      - run: crosspin nightly --only report --accept --out night
        if: ${{ !cancelled() }}
      - run: cat night/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: reports/latest/linux-*
          key: latest-${{ github.run_id }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            matrix/*.toml
            matrix/locks
            reports/accepted
            docs/compatibility.md
            docs/exports.md
            docs/ranges.md
            docs/heatmap.svg
            night/summary.md
            night/junit.xml
      - uses: actions/upload-pages-artifact@v5
        id: site
        if: ${{ !cancelled() }}
        with:
          path: night/site

  pull-request:
    needs: report
    if: ${{ !cancelled() && needs.report.outputs.written == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: results
          path: ${{ runner.temp }}/results
      # Only data is taken from the artifact, so nothing in it can run here.
      - run: |
          (cd "$RUNNER_TEMP/results" && cp --parents -t "$GITHUB_WORKSPACE" \
            matrix/*.toml matrix/locks/*.jsonl reports/accepted/*/*.jsonl docs/*.md docs/heatmap.svg)
          git switch -C crosspin-nightly
          git add matrix reports/accepted docs
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --allow-empty -m "Record the nightly results"
          git push --force origin crosspin-nightly
      - run: |
          summary="$RUNNER_TEMP/results/night/summary.md"
          if [ -n "$(gh pr list --head crosspin-nightly --json number --jq '.[].number')" ]; then
            gh pr edit crosspin-nightly --body-file "$summary"
          else
            gh pr create --head crosspin-nightly --title "Nightly results" --body-file "$summary"
          fi
        env:
          GH_TOKEN: ${{ github.token }}

  pages:
    needs: report
    if: ${{ !cancelled() && needs.report.outputs.written == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v5

  in-cell:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - run: python -m pip install tox
      - run: .ci/in-cell

  # Results name revisions of crosspin's parts, and not its source. This shows whether a revision must rise.
  cover:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - run: python -m pip install "$CROSSPIN"
      - run: crosspin audit --cover --prune
