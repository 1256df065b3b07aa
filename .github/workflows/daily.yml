# Each morning: forecast, commit the tables to the `forecasts` branch, and publish the report to
# GitHub Pages. It is off until the repository's owner sets the variable NHL_DAILY to "true"; see
# docs/daily.md.
name: Daily forecast

on:
  schedule:
    - cron: "17 11 * * *" # UTC, hours after the last game in the west
  workflow_dispatch:

permissions: {}

concurrency: daily-forecast

jobs:
  forecast:
    if: vars.NHL_DAILY == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
      pages: read
    outputs:
      report: ${{ steps.latest.outputs.report }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      # This only saves time: without it, the games are fetched and the timeline is made again.
      - uses: actions/cache@v5
        with:
          path: |
            data/store
            data/*/.timeline
          key: data-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: data-
      - run: .github/record.sh restore
      # Link previews need the site's address.
      - id: site
        uses: actions/configure-pages@v5
      - run: make timeline report
        env:
          NHL_SITE_URL: ${{ steps.site.outputs.base_url }}
      - run: .github/record.sh save
      # There is none if the record is further on than this run, and then the site stays as it is.
      - id: latest
        run: echo "report=$(find report -maxdepth 2 -name latest)" >> "$GITHUB_OUTPUT"
      - if: steps.latest.outputs.report
        uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ steps.latest.outputs.report }}

  deploy:
    needs: forecast
    if: needs.forecast.outputs.report
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
