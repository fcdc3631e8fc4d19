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
  score:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install dembench
        run: |
          echo "::error::Say where dembench is: dembench leaderboard init . --set ci.source=git+https://..."
          exit 1
      - name: Score every entry
        env:
          DEMBENCH_LABELS: ${{ secrets.DEMBENCH_LABELS }}
        run: |
          # What follows can quote a submitter, so the runner must not take it for commands.
          token=$(openssl rand -hex 16)
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT
          # An invalid entry fails the command, and the site is written all the same.
          dembench leaderboard build . --out "$RUNNER_TEMP/site" || test -f "$RUNNER_TEMP/site/leaderboard.json"
      - uses: actions/upload-pages-artifact@v4
        with:
          path: ${{ runner.temp }}/site

  deploy:
    needs: score
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
