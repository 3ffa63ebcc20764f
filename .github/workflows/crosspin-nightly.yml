name: crosspin

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: crosspin-nightly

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

  # With --prune no download is kept, so that one torch fits the runner's disk after another.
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
      - run: crosspin nightly --shard "$SHARD" --budget 240 --prune
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: reports/latest/shards

  # A difference shows in the job's status, and its results are kept apart.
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

  nightly:
    needs: [lock, run, macos]
    if: ${{ !cancelled() && needs.lock.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 300
    outputs:
      news: ${{ steps.news.outputs.news }}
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
          pattern: macos
          path: arrived/macos
      - run: crosspin merge arrived/macos && crosspin accept --platform macos-arm64
        continue-on-error: true
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: arrived/linux
      - run: crosspin merge arrived/linux
      # A search's next cell depends on its last, so searches go on here and not in shards.
      - run: crosspin nightly --only run --budget 120 --prune
        continue-on-error: true
      # The manual, which only this project has.
      - run: |
          echo "CROSSPIN_REPOSITORY=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" >> "$GITHUB_ENV"
          python -m venv "$RUNNER_TEMP/docs"
          "$RUNNER_TEMP/docs/bin/pip" install --quiet --upgrade pip
          "$RUNNER_TEMP/docs/bin/pip" install --quiet --group docs
      - run: '"$RUNNER_TEMP/docs/bin/mkdocs" build --site-dir reports/latest/night/site/manual'
      - run: crosspin nightly --only report --pre --accept --prune
        if: ${{ !cancelled() }}
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: reports/latest/linux-*
          key: latest-${{ github.run_id }}
      - run: cat reports/latest/night/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - run: news=$(cat reports/latest/night/has-news) && echo "news=$news" >> "$GITHUB_OUTPUT"
        id: news
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            matrix/*.toml
            matrix/locks
            reports/accepted
            reports/latest/night/summary.md
            README.md
            docs/*.md
            docs/*.svg
      - uses: actions/upload-pages-artifact@v5
        if: ${{ !cancelled() }}
        with:
          path: reports/latest/night/site

  # Cells run other people's newest releases. So a job that can write installs nothing.
  pull-request:
    needs: nightly
    if: ${{ !cancelled() && needs.nightly.outputs.news == 'true' }}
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
          shopt -s nullglob
          (cd "$RUNNER_TEMP/results" && cp --parents -t "$GITHUB_WORKSPACE" \
            matrix/*.toml matrix/locks/*.jsonl reports/accepted/*/*.jsonl ./*.md docs/*.md docs/*.svg)
          git switch -C crosspin-nightly
          git add matrix reports/accepted docs ./*.md
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --allow-empty -m "Record the nightly results"
          git push --force origin crosspin-nightly
      - run: |
          summary="$RUNNER_TEMP/results/reports/latest/night/summary.md"
          if [ -n "$(gh pr list --head crosspin-nightly --json number --jq '.[].number')" ]; then
            gh pr edit crosspin-nightly --body-file "$summary"
          else
            gh pr create --head crosspin-nightly --title "Nightly results" --body-file "$summary"
          fi
        env:
          GH_TOKEN: ${{ github.token }}

  pages:
    needs: nightly
    if: ${{ !cancelled() && needs.nightly.outputs.news }}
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
      - run: python -m pip install "$CROSSPIN"
      - run: crosspin audit --cover --prune
