# Runs on pull requests from forks too, so it has a read-only token and no secrets.
name: Results

on: pull_request

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      TOOL: "@TOOL@"
      BASE: origin/${{ github.base_ref }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - id: install
        run: pip install "$TOOL"
      - name: Validate
        run: index validate --format github
      - name: Review
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: index review --base "$BASE" --format markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Check cited commits
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: index verify
      - name: Build
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: index build --keep-going
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: site
          path: _site
          retention-days: 14
