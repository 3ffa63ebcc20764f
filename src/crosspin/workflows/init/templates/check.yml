name: check

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

{% if "CROSSPIN" in check %}
env:
  CROSSPIN: << requirement | quoted >>

{% endif %}
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: << check >>
