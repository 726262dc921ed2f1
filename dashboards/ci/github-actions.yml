# Copy this to .github/workflows/performance.yml, and stepscope-history to ci/.
# It needs a GPU runner with stepscope and gh on its PATH, and Pages set to "GitHub Actions".
name: Performance

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, synchronize, reopened, labeled]

env:
  BENCHMARK: bert
  JOB: python train.py --steps 12

permissions: {}

jobs:
  measure:
    # Code from forks must not run on your own machine.
    if: >-
      github.event_name == 'push' ||
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4

      - name: Record
        run: stepscope record -o run.db -- bash -c "$JOB"

      - name: Fetch the history
        run: ci/stepscope-history fetch history.db

      - name: Accept an intended change
        if: contains(github.event.pull_request.labels.*.name, 'performance-accepted')
        env:
          NUMBER: ${{ github.event.number }}
        run: |
          stepscope track accept history.db run.db --name "$BENCHMARK" \
            --commit "pull-$NUMBER" --base-branch "$GITHUB_BASE_REF" --note "Pull request $NUMBER"
          ci/stepscope-history push history.db

      - name: Gate and comment
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          status=0
          stepscope track check history.db run.db --name "$BENCHMARK" > comment.md || status=$?
          if [ -s comment.md ]; then
            cat comment.md >> "$GITHUB_STEP_SUMMARY"
            gh pr comment "$NUMBER" --body-file comment.md --edit-last ||
              gh pr comment "$NUMBER" --body-file comment.md
          fi
          # 3 means undecided, as it is until main has three runs.
          [ "$status" = 3 ] || exit "$status"

      - name: Store the run and build the dashboard
        if: github.event_name == 'push'
        run: |
          stepscope track add history.db run.db --name "$BENCHMARK"
          ci/stepscope-history push history.db
          stepscope dashboard history.db -o site
          stepscope track changes history.db --markdown >> "$GITHUB_STEP_SUMMARY"

      - if: github.event_name == 'push'
        uses: actions/upload-pages-artifact@v3
        with:
          path: site

  publish:
    if: github.event_name == 'push'
    needs: measure
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
