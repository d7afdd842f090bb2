# Builds the recipes' images, and pushes them from the main branch. See docs/ci.md.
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
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx install "$IMGKIT_SOURCE"
      - name: Get AWS credentials for ECR
        if: vars.AWS_ROLE != '' && github.event_name != 'pull_request'
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - id: login
        name: Log in to any other registry
        if: vars.REGISTRY_USER != '' && github.event_name != 'pull_request'
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printenv REGISTRY_PASSWORD |
            docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
      - id: build
        name: Build
        env:
          RECIPE: ${{ matrix.recipe }}
          PIP_INDEX_URL: ${{ secrets.PIP_INDEX_URL }}
        run: |
          flags=(--builder buildx)
          if [ -f imgkit.lock ]; then
            flags+=(--locked)
          fi
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            [ -f imgkit.yaml ] || printf 'version: 1\nregistry: "%s"\n' "$REGISTRY" > imgkit.yaml
            flags+=(--push --create-repository)
          fi
          imgkit build "$RECIPE" "${flags[@]}"

  # One name for branch protection to require, whatever the matrix held.
  images:
    needs: [plan, build]
    if: always() && vars.IMGKIT_REGISTRY != ''
    runs-on: ubuntu-latest
    steps:
      - if: contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')
        run: exit 1
