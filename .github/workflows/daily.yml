# Publishes each morning's report to GitHub Pages. It is off until the repository's owner sets the
# variable NHL_DAILY to "true"; see docs/daily.md.
name: Daily forecast

on:
  schedule:
    - cron: "17 11 * * *" # UTC, hours after the last game in the west
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency: daily-forecast

jobs:
  publish:
    if: vars.NHL_DAILY == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      # The fetched games and earlier mornings' tables, without the large posteriors.
      - uses: actions/cache@v4
        with:
          path: |
            data/store
            data/*/.timeline
            data/*/*/*.csv
            data/*/*/run.json
          key: data-${{ github.run_id }}
          restore-keys: data-
      - id: site
        uses: actions/configure-pages@v5
      - run: make timeline report
        env:
          NHL_SITE_URL: ${{ steps.site.outputs.base_url }}
      - id: season
        run: echo "latest=$(ls -d report/*/latest | tail -n 1)" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ steps.season.outputs.latest }}
      - id: pages
        uses: actions/deploy-pages@v4
