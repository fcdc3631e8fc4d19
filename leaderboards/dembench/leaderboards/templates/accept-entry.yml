{% from "steps.yml" import github, install, quoting %}
# Written by `dembench leaderboard init`, which writes it again.
# A fork can change its own check, so this one checks again. It copies the entry and merges nothing.
name: Accept entry

on:
  workflow_dispatch:
    inputs:
      number:
        description: The pull request's number
        required: true
      commit:
        description: The whole hash of the commit that you reviewed
        required: true

permissions:
  contents: write
  pull-requests: read
{% if publishes %}
  actions: write
{% endif %}

jobs:
  accept:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
          fetch-depth: 0
{{ install(ci) }}
      - name: Copy the entry
        env:
          NUMBER: {{ github("inputs.number") }}
          COMMIT: {{ github("inputs.commit") }}
          GH_TOKEN: {{ github("github.token") }}
        run: |
{{ quoting() }}
          git fetch --no-tags origin "refs/pull/$NUMBER/head"
          if [ "$(git rev-parse FETCH_HEAD)" != "$COMMIT" ]; then
            echo "That is not the pull request's latest commit. Review it again."
            exit 1
          fi
          author=$(gh pr view "$NUMBER" --json author --jq .author.login)
          dembench leaderboard accept . --commit "$COMMIT" --author "$author" --summary "$GITHUB_STEP_SUMMARY"
          git add --all entries
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --message "Accept an entry from $author" --message "From $COMMIT. Closes #$NUMBER."
          git push origin HEAD:main
{% if publishes %}
          gh workflow run publish-site.yml --ref main
{% endif %}
