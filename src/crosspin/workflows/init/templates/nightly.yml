{% macro setup() %}
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "$CROSSPIN"
{%- endmacro %}
{% macro download(name, path=".") %}
      - uses: actions/download-artifact@v7
        with:
          << name >>
          path: << path >>
{%- endmacro %}
name: crosspin

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: crosspin-nightly

env:
  CROSSPIN: << requirement | quoted >>

jobs:
{% if is_split %}
  lock:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
<< setup() >>
      # Earlier nights' results, so that a night that ran out of time goes on before its pull request is merged.
      - uses: actions/cache/restore@v5
        with:
          path: reports/latest/linux-*
          key: latest-${{ github.run_id }}
          restore-keys: latest-
      - run: crosspin nightly --only lock
{% if macos %}
      - run: crosspin lock --platform macos-arm64
{% endif %}
      - uses: actions/upload-artifact@v7
        with:
          name: plan
          path: |
            matrix
            reports

{% endif %}
{% if shards %}
  # With --prune no download is kept, so that one torch fits the runner's disk after another.
  run:
    needs: lock
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        shard: << range(1, shards + 1) | list | quoted >>
    steps:
<< setup() >>
<< download("name: plan") >>
      - run: crosspin nightly --shard "$SHARD" --budget 240 --prune
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: reports/latest/shards

{% endif %}
{% if macos %}
  # A difference shows in the job's status, and its results are kept apart.
  macos:
    needs: lock
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
<< setup() >>
<< download("name: plan") >>
      - run: crosspin run --quick --no-forced --shard 1/1
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: macos
          path: reports/latest/shards

{% endif %}
  nightly:
{% if is_split %}
    needs: [lock<< ", run" if shards else "" >><< ", macos" if macos else "" >>]
    if: ${{ !cancelled() && needs.lock.result == 'success' }}
{% endif %}
    runs-on: ubuntu-latest
    timeout-minutes: 300
{% if pages or pull_request %}
    outputs:
      news: ${{ steps.news.outputs.news }}
{% endif %}
    steps:
<< setup() >>
{% if is_split %}
<< download("name: plan") >>
{% if macos %}
<< download("pattern: macos", "arrived/macos") >>
      - run: crosspin merge arrived/macos && crosspin accept --platform macos-arm64
        continue-on-error: true
{% endif %}
{% if shards %}
<< download("pattern: shard-*", "arrived/linux") >>
      - run: crosspin merge arrived/linux
{% endif %}
      # A search's next cell depends on its last, so searches go on here and not in shards.
      - run: crosspin nightly --only run --budget 120 --prune
        continue-on-error: true
      - run: crosspin nightly --only report --pre --accept --prune
        if: ${{ !cancelled() }}
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: reports/latest/linux-*
          key: latest-${{ github.run_id }}
{% else %}
      - run: crosspin nightly --pre<< " --accept" if pull_request else "" >>
{% endif %}
      - run: cat reports/latest/night/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
{% if pages or pull_request %}
      - run: news=$(cat reports/latest/night/has-news) && echo "news=$news" >> "$GITHUB_OUTPUT"
        id: news
        if: ${{ !cancelled() }}
{% endif %}
{% if pull_request %}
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
{% endif %}
{% if pages %}
      - uses: actions/upload-pages-artifact@v5
        if: ${{ !cancelled() }}
        with:
          path: reports/latest/night/site
{% endif %}
{% if pull_request %}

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
<< download("name: results", "${{ runner.temp }}/results") >>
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
{% endif %}
{% if pages %}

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
{% endif %}
