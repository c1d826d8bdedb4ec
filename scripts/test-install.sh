#!/usr/bin/env bash
# Installs Ballast outside the checkout, from a tarball and from a git URL, and uses each as a newcomer would.
# With --global, it installs both with `npm install --global`, under a prefix of its own.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'wait; rm -rf "$scratch" "$checkout/dist/stale.js"' EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
set -E

# Under `npm run`, the checkout's own tools are on PATH, where they would hide a missing dependency.
PATH=$(tr : '\n' <<<"$PATH" | grep -v node_modules | paste -sd :)
unset "${!BALLAST_@}" npm_config_local_prefix
export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true npm_config_loglevel=error

free_port() {
  node -e 'const server = net.createServer().listen(0, () => { console.log(`${server.address().port}`); server.close(); })'
}

run_example() (
  ballast=$1
  export BALLAST_DATA=$PWD/data
  "$ballast" up --example --port 0 --sql-port 0 --agent-port "$(free_port)" >up.log 2>&1 &
  up=$!
  trap 'kill "$up" 2>/dev/null; wait' EXIT
  until grep -qs "Ballast is up" up.log; do
    kill -0 "$up" 2>/dev/null || { cat up.log; exit 1; }
    sleep 0.1
  done
  url=$(cat data/root.url)
  script=$(curl -fsS "$url/" | grep -oE 'assets/[^"]+\.js' | head -n 1)
  curl -fsS -o /dev/null -w '%{content_type}' "$url/$script" | grep -q javascript
  "$ballast" sql -e "SELECT CONCAT(COUNT(*), ' units') FROM DBA_OB_UNITS" | grep "12 units" >/dev/null
  "$ballast" status --json | grep '"state": "running"' >/dev/null
  "$ballast" plan failover >/dev/null
  trap - EXIT
  kill "$up"
  wait "$up"
)

use_library() {
  cp "$checkout/test/library/consumer.mts" .
  "$checkout/node_modules/.bin/tsc" --strict --module nodenext --target es2023 --lib es2023 \
    --typeRoots "$checkout/node_modules/@types" --types node consumer.mts
  node consumer.mjs
}

try_install() {
  local name=$1 source=$2
  mkdir "$scratch/$name" && cd "$scratch/$name"
  if [ "$mode" = --global ]; then
    npm install --global --prefix "$PWD" --install-links "$source"
    ln -s lib/node_modules node_modules
    run_example "$PWD/bin/ballast"
  else
    echo '{}' >package.json
    npm install "$source"
    run_example "$PWD/node_modules/.bin/ballast"
  fi
  use_library
  (cd node_modules/ballast && find . -path ./node_modules -prune -o -type f -print | sort) >../"$name.files"
  echo "$name: installed and ran on Node $(node --version), at $SECONDS s"
}

mode=${1:-}
cd "$checkout"

# A repository of the working tree, so that changes count before they are committed.
git init -q "$scratch/source"
in_source() { git --git-dir "$scratch/source/.git" --work-tree "$checkout" "$@"; }
in_source add --all
in_source -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm "Try a release"
try_install git "git+file://$scratch/source" &
from_git=$!

mkdir -p dist && touch dist/stale.js
npm pack --pack-destination "$scratch" >/dev/null
try_install tarball "$scratch"/ballast-*.tgz
wait "$from_git"

# The git install was built from nothing, so anything more in the tarball is stale.
diff "$scratch/tarball.files" "$scratch/git.files"
