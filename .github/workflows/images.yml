# Builds the recipes' images, and signs and pushes them from the main branch. See docs/ci.md.
# It does nothing until the repository variable IMGKIT_REGISTRY is set.
name: images

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: images-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # In another repository, name a wheel or a git URL of imgkit here, pinned.
  IMGKIT_SOURCE: .

jobs:
  plan:
    if: vars.IMGKIT_REGISTRY != ''
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "$IMGKIT_SOURCE"
      # The main branch lists every image, so one that an earlier run failed to push is made now.
      - id: matrix
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          matrix=$(imgkit matrix ${BASE:+--changed-since "$BASE"})
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  build:
    name: ${{ matrix.name }}
    needs: plan
    if: fromJSON(needs.plan.outputs.matrix).include[0] != null
    runs-on: ${{ vars.IMGKIT_RUNNER || 'ubuntu-latest' }}
    permissions:
      contents: read
      id-token: write
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    env:
      REGISTRY: ${{ vars.IMGKIT_REGISTRY }}
      RECIPE: ${{ matrix.recipe }}
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx install "$IMGKIT_SOURCE"
      - &cosign
        uses: sigstore/cosign-installer@v4.1.2
        with:
          cosign-release: v3.0.4
      - &syft
        uses: anchore/sbom-action/download-syft@v0
      - &aws
        name: Get AWS credentials for ECR
        if: vars.AWS_ROLE != '' && github.event_name != 'pull_request'
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - &login
        id: login
        name: Log in to any other registry
        if: vars.REGISTRY_USER != '' && github.event_name != 'pull_request'
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printenv REGISTRY_PASSWORD |
            docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
      - &build
        id: build
        name: Build
        env:
          PIP_INDEX_URL: ${{ secrets.PIP_INDEX_URL }}
          # A pull request's code never gets the key.
          COSIGN_PRIVATE_KEY: ${{ github.event_name != 'pull_request' && secrets.COSIGN_PRIVATE_KEY || '' }}
          COSIGN_PASSWORD: ${{ github.event_name != 'pull_request' && secrets.COSIGN_PASSWORD || '' }}
        run: |
          flags=(--builder buildx)
          if grep -qs '^ *declared:' imgkit.lock; then
            flags+=(--locked)
          fi
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            flags+=(--push --create-repository)
            if [ ! -f imgkit.yaml ]; then
              printf 'version: 1\nregistry: "%s"\n' "$REGISTRY" > imgkit.yaml
              if [ -n "$COSIGN_PRIVATE_KEY" ]; then
                cosign public-key --key env://COSIGN_PRIVATE_KEY > "$RUNNER_TEMP/cosign.pub"
                printf 'signing: {key: "env://COSIGN_PRIVATE_KEY", trusted: ["%s"]}\n' \
                  "$RUNNER_TEMP/cosign.pub" >> imgkit.yaml
              fi
            fi
          fi
          imgkit build "$RECIPE" "${flags[@]}"

  # Each job above had a lock of its own. This one finds their images in the registry and records
  # them all in one. It also copies the images that are run as they are, which no matrix lists.
  record:
    needs: [plan, build]
    if: >-
      !cancelled() && github.event_name != 'pull_request'
      && needs.plan.result == 'success' && needs.build.result != 'failure'
    runs-on: ${{ vars.IMGKIT_RUNNER || 'ubuntu-latest' }}
    permissions:
      contents: write
      pull-requests: write
      id-token: write
    env:
      REGISTRY: ${{ vars.IMGKIT_REGISTRY }}
      RECIPE: --all
    steps:
      - *checkout
      - run: pipx install "$IMGKIT_SOURCE"
      - *cosign
      - *syft
      - *aws
      - *login
      - *build
      - id: offer
        name: Open a pull request with the digests
        env:
          # GitHub starts no workflow for a pull request that its own token opens.
          GH_TOKEN: ${{ secrets.IMGKIT_PR_TOKEN || github.token }}
        run: |
          if [ -z "$(git status --porcelain imgkit.lock)" ]; then
            exit 0
          fi
          git add imgkit.lock
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --quiet --message='Record the pushed images'
          gh auth setup-git
          git push --force origin HEAD:refs/heads/imgkit/pushed
          if [ "$(gh pr list --head imgkit/pushed --json number --jq length)" = 0 ]; then
            gh pr create --head imgkit/pushed --base "$GITHUB_REF_NAME" \
              --title 'Record the pushed images' --body 'Launches and exports will name these digests.'
          fi

  # One name for branch protection to require, whatever the matrix held.
  images:
    needs: [plan, build, record]
    if: always() && vars.IMGKIT_REGISTRY != ''
    runs-on: ubuntu-latest
    steps:
      - if: contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')
        run: exit 1
