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
  actions: write

jobs:
  accept:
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
      - name: Copy the entry
        env:
          NUMBER: ${{ inputs.number }}
          COMMIT: ${{ inputs.commit }}
          GH_TOKEN: ${{ github.token }}
        run: |
          # What follows can quote a submitter, so the runner must not take it for commands.
          token=$(openssl rand -hex 16)
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT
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
          gh workflow run publish-site.yml --ref main
