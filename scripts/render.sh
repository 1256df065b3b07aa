#!/usr/bin/env bash
# Remakes the rendered notebooks and the figure that the README links, from the bundle alone.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export NHL_OFFLINE=1 NHL_DATA_DIR="$work"

# keep FOLDER NOTEBOOK...
keep() {
  local folder=notebooks/rendered/$1
  shift
  mkdir -p "$folder"
  for name in "$@"; do
    cp "$work/$folder/$name"*.ipynb "$folder"
    git add --force "$folder/$name"*.ipynb
  done
}

make season=2023 all timeline team team=CGY out="$work"
keep 2023/2023-03-29-dynamic 01 02 03 04 05 06 07
mkdir -p figures/readme
cp "$work/figures/2023/latest/odds.png" figures/readme/odds.png

make season=2018 as_of=2018-03-24 model=pairwise out="$work"
keep 2018/2018-03-24-pairwise 02 03 04
make season=2023 as_of=playoffs model=shootout out="$work"
keep 2023/playoffs-shootout 02 03 05
make backtest out="$work"
keep backtest/2022-2026 08

"$(python3 scripts/environment.py)" - <<'PYTHON'
import nbformat
import papermill

from nhl.pipeline.execute import tidy

name = "10_your_own_model.ipynb"
notebook = papermill.execute_notebook(f"notebooks/{name}", None)
tidy(notebook)
nbformat.write(notebook, f"notebooks/rendered/{name}")
PYTHON
git add --force notebooks/rendered/10_your_own_model.ipynb figures/readme
