{% from "steps.yml" import github, install, quoting %}
# Written by `dembench leaderboard init`, which writes it again. No job both runs a model and has the labels.
name: Publish site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: publish-site

jobs:
{% if ci.inputs %}
  models:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
{{ install(ci, "[onnx]") }}
      - name: Install bubblewrap
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Fetch the release, without its test labels
        env:
          INPUTS: "{{ ci.inputs }}"
          HF_TOKEN: {{ github("secrets.HF_TOKEN") }}
        run: hf download "$INPUTS" --repo-type dataset --local-dir "$RUNNER_TEMP/inputs"
      - uses: actions/cache@v4
        with:
          path: private/runs
          key: runs-{{ github("github.sha") }}
          restore-keys: runs-
      - name: Run new models in the sandbox
        run: |
{{ quoting() }}
          dembench leaderboard run . --inputs "$RUNNER_TEMP/inputs"
      - uses: actions/upload-artifact@v4
        with:
          name: runs
          path: private/runs
          if-no-files-found: ignore
          retention-days: 1

{% endif %}
  score:
{% if ci.inputs %}
    needs: models
{% endif %}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
{{ install(ci) }}
{% if ci.inputs %}
      - uses: actions/download-artifact@v4
        with:
          pattern: runs
          merge-multiple: true
          path: private/runs
{% endif %}
      - name: Score every entry
        env:
          {{ secret }}: {{ github("secrets." ~ secret) }}
        run: |
{{ quoting() }}
          # An invalid entry fails the command, and the site is written all the same.
          dembench leaderboard build . --out "$RUNNER_TEMP/site" || test -f "$RUNNER_TEMP/site/leaderboard.json"
      - uses: actions/upload-pages-artifact@v4
        with:
          path: {{ github("runner.temp") }}/site

  deploy:
    needs: score
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: {{ github("steps.pages.outputs.page_url") }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
