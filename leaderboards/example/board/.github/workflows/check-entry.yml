# Written by `dembench leaderboard init`, which writes it again. It has no secret and runs no model.
name: Check entry

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install dembench
        run: |
          echo "::error::Say where dembench is: dembench leaderboard init . --set ci.source=git+https://..."
          exit 1
      - name: Check the commit as data
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          AUTHOR: ${{ github.event.pull_request.user.login }}
        run: |
          # What follows can quote a submitter, so the runner must not take it for commands.
          token=$(openssl rand -hex 16)
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT
          git fetch --no-tags origin "refs/pull/$NUMBER/head"
          dembench leaderboard check . --commit "$COMMIT" --author "$AUTHOR" --summary "$GITHUB_STEP_SUMMARY"
          printf '\nTo approve it, run "Accept entry" with the number %s and the commit %s.\n' \
            "$NUMBER" "$COMMIT" >> "$GITHUB_STEP_SUMMARY"
