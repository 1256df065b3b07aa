#!/usr/bin/env bash
# Remakes the committed notebooks and the README's pictures, from the bundle alone. It needs Chromium.
# They are run in a new folder, so that no fetched data, scratch or file of yours can reach them,
# and nothing is replaced unless all of them succeed.
set -euo pipefail
cd "$(dirname "$0")/.."
source=$PWD
python=${PYTHON:-$(python3 scripts/environment.py dev)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export NHL_OFFLINE=1 PYTHONPATH=$source JUPYTER_PREFER_ENV_PATH=1
unset NHL_DATA_DIR NHL_NOW MPLBACKEND
"$python" -m nhl init "$work" >/dev/null
cd "$work"

# keep RUN EXAMPLE NUMBER...
keep() {
  local run=notebooks/rendered/$1 example=examples/$2
  shift 2
  mkdir -p "$example"
  for number in "$@"; do
    cp "$run/$number"_*.ipynb "$example"
  done
}

make season=2023 all timeline team team=CGY report
"$python" "$source/scripts/picture.py" report/2023/latest site.png
keep 2023/latest 2023 01 02 03 04 05 06 07
make backtest
keep backtest/2022-2026 backtest 08

# From 10 up, the notebooks that have no rule stand alone.
for notebook in notebooks/[1-9][0-9]_*.ipynb; do
  grep -qF "$notebook" Makefile && continue
  example=examples/${notebook##*/}
  "$python" -m papermill --kernel python3 --cwd notebooks "$notebook" "$example"
  "$python" - "$example" <<'PYTHON'
import json
import sys
from pathlib import Path

from nhl.pipeline.step import tidy

path = Path(sys.argv[1])
path.write_text(tidy(json.loads(path.read_bytes())), encoding="utf-8")
PYTHON
done

rm -rf "$source/notebooks/rendered/examples"
mv examples "$source/notebooks/rendered/examples"
cp figures/2023/latest/odds.png site.png "$source/figures/readme"
