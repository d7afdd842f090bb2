# Opens a pull request for each newer base or model. See docs/updating.md.
# It does nothing until the repository variable IMGKIT_REGISTRY is set.
#
# Text from a registry, an image or a recipe reaches the scripts only as variables and files.
name: updates

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: updates

defaults:
  run:
    shell: bash

env:
  # In another repository, name a wheel or a git URL of imgkit here, pinned.
  IMGKIT_SOURCE: .
  REGISTRY: ${{ vars.IMGKIT_REGISTRY }}

jobs:
  find:
    if: vars.IMGKIT_REGISTRY != ''
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    outputs:
      updates: ${{ steps.outdated.outputs.updates }}
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx install "$IMGKIT_SOURCE"
      - &aws
        name: Get AWS credentials for ECR
        if: vars.AWS_ROLE != ''
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - &login
        name: Log in to any other registry
        if: vars.REGISTRY_USER != ''
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printenv REGISTRY_PASSWORD |
            docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
      # A registry that does not answer fails this step, after it has listed the other updates.
      - id: outdated
        name: Ask what is newer
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          status=0
          imgkit outdated --json > "$RUNNER_TEMP/outdated.json" || status=$?
          jq -r '.[] | "    \(.recipe): \(.what) \(.status): \(.message)" | gsub("[\r\n]"; " ")' \
            "$RUNNER_TEMP/outdated.json" >> "$GITHUB_STEP_SUMMARY"
          updates=$(jq -c '
            map(select(.command[0] | IN("update", "lock")))
            | group_by(.latest, .command[0], (select(.command[0] == "update") | .command))
            | map({verb: .[0].command[0], options: .[0].command[2:]}
                  + {recipes: (map(.command[1]) | unique)}
                  + (.[0] | {what, current, latest}))' "$RUNNER_TEMP/outdated.json")
          echo "updates=$updates" >> "$GITHUB_OUTPUT"
          exit "$status"

  update:
    name: ${{ matrix.update.verb }} ${{ matrix.update.recipes[0] }}
    needs: find
    if: ${{ !cancelled() && startsWith(needs.find.outputs.updates, '[{') }}
    runs-on: ${{ vars.IMGKIT_RUNNER || 'ubuntu-latest' }}
    permissions:
      contents: write
      pull-requests: write
      id-token: write
    strategy:
      fail-fast: false
      matrix:
        update: ${{ fromJSON(needs.find.outputs.updates) }}
    env:
      UPDATE: ${{ toJSON(matrix.update) }}
    steps:
      - *checkout
      # Each update has a branch of its own, so one that was offered before is not offered again.
      - id: branch
        name: Look for its pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          name=$(jq -r '.recipes[0] | gsub("[^A-Za-z0-9]+"; "-")[:40]' <<< "$UPDATE")
          branch=imgkit/$name-$(jq -cS . <<< "$UPDATE" | sha256sum | cut -c -10)
          offers=$(gh pr list --head "$branch" --state all --json number --jq length)
          if [ "$offers" = 0 ]; then
            echo "name=$branch" >> "$GITHUB_OUTPUT"
          fi
      - run: pipx install "$IMGKIT_SOURCE"
      - *aws
      - *login
      # A patch that conflicts fails this step, and the log shows the conflict.
      - id: move
        name: Update
        if: steps.branch.outputs.name != ''
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          PIP_INDEX_URL: ${{ secrets.PIP_INDEX_URL }}
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          field() { jq -r ".$1" <<< "$UPDATE"; }
          mapfile -d '' words < <(jq -j '(.verb, .options[], "--", .recipes[]) + "\u0000"' <<< "$UPDATE")
          {
            printf '%s is now %s\n\n' "$(field current)" "$(field latest)"
            imgkit "${words[@]}"
            if [ "$(field what)" = base ]; then
              printf '\nWhat changed in the base:\n'
              imgkit diff --pull -- "$(field current)" "$(field latest)" || echo "See the log."
            fi
          } | tee "$RUNNER_TEMP/report"
      - id: offer
        name: Open the pull request
        if: steps.branch.outputs.name != ''
        env:
          BRANCH: ${{ steps.branch.outputs.name }}
          # GitHub starts no workflow for a pull request that its own token opens.
          GH_TOKEN: ${{ secrets.IMGKIT_PR_TOKEN || github.token }}
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          git add --update
          if [ -d recipes ]; then
            git add recipes
          fi
          if git diff --cached --quiet; then
            exit 0
          fi
          title=$(jq -r '"Update the \(.what) of \(.recipes | join(", "))"[:120]' <<< "$UPDATE")
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --quiet --message="$title"
          gh auth setup-git
          git push --force origin "HEAD:refs/heads/$BRANCH"
          # Indented text is never read as Markdown. A body may have 65,536 characters.
          sed 's/^/    /' "$RUNNER_TEMP/report" | jq -Rrs '.[:60000]' > "$RUNNER_TEMP/body"
          gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title="$title" \
            --body-file "$RUNNER_TEMP/body"
