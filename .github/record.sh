#!/usr/bin/env bash
# The public record: each morning's main tables, on a branch of their own. See docs/daily.md.
#   record.sh restore   before make: check the branch out, and put its mornings under data/
#   record.sh save      after make: commit the new morning, and push
set -euo pipefail
shopt -s nullglob
branch=forecasts
record=$PWD/.record
tables=(run.json {team_odds,today,changes,ratings,standings,odds_history,rooting_guide}.csv)

# copy FROM TO
copy() {
  local file
  cd "$1"
  for table in "${tables[@]}"; do
    for file in [0-9]*/*/"$table"; do
      mkdir -p "$2/${file%/*}"
      cp "$file" "$2/$file"
    done
  done
}

case ${1-} in
restore)
  # If the remote cannot be asked this stops here, rather than start the record again.
  found=$(git ls-remote --heads origin "$branch")
  if [ -n "$found" ]; then
    git fetch --quiet --depth 1 origin "$branch"
    git worktree add --quiet -B "$branch" "$record" FETCH_HEAD
  else
    git worktree add --quiet --detach "$record"
    git -C "$record" switch --quiet --orphan "$branch"
  fi
  copy "$record" "$PWD/data"
  ;;
save)
  copy data "$record"
  cd "$record"
  git add --all
  git diff --cached --quiet && exit
  git -c user.name="github-actions[bot]" \
    -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
    commit --quiet --message "Record the forecast of $(date -u +%F)"
  git push --quiet origin "$branch"
  ;;
*)
  echo "usage: $0 restore|save" >&2
  exit 2
  ;;
esac
