name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade tests take release 0.1 from the history.
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --build --detach --wait
      - name: Publish one event and read its label
        run: |
          curl --fail-with-body --silent --show-error localhost:8080/v1/events \
            --data '{"conversation_id": "ci", "text": "when does it ship"}' | tee label.json
          jq --exit-status '.[0].group == "question"' label.json
      - if: failure()
        run: docker compose logs
      - if: always()
        run: docker compose down --volumes
