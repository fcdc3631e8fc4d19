{% from "steps.yml" import github, install, quoting %}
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
{{ install(ci) }}
      - name: Check the commit as data
        env:
          NUMBER: {{ github("github.event.pull_request.number") }}
          COMMIT: {{ github("github.event.pull_request.head.sha") }}
          AUTHOR: {{ github("github.event.pull_request.user.login") }}
        run: |
{{ quoting() }}
          git fetch --no-tags origin "refs/pull/$NUMBER/head"
          dembench leaderboard check . --commit "$COMMIT" --author "$AUTHOR" --summary "$GITHUB_STEP_SUMMARY"
          printf '\nTo approve it, run "Accept entry" with the number %s and the commit %s.\n' \
            "$NUMBER" "$COMMIT" >> "$GITHUB_STEP_SUMMARY"
