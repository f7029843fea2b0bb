#!/usr/bin/env bash
# Installs what builds and checks this package into the user's cache, once, and prints that folder.
# It has node_modules and, where the host's Node.js is too old, conda-forge's in node/bin.
set -euo pipefail
cd "$(dirname "$0")"

node=nodejs=22.22.3
pins="$node $(sed -n '/"devDependencies"/,/}/p' package.json)"
dir="${XDG_CACHE_HOME:-$HOME/.cache}/precept/typescript-tools/$(cksum <<<"$pins" | cut -d' ' -f1)"
PATH="$dir/node/bin:$PATH"

if ! node -e 'process.exit(process.features.typescript ? 0 : 1)' 2>/dev/null; then # it runs .ts files with no flag
  if ! command -v micromamba >/dev/null; then
    echo "there is no Node.js 22.18 or later, nor micromamba to install it" >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$dir/node" --override-channels --channel conda-forge "$node" >&2
fi
if [ ! -e "$dir/installed" ]; then
  mkdir -p "$dir"
  cp package.json .npmrc "$dir"
  npm install --prefix "$dir" --include=dev --ignore-scripts --no-audit --no-fund >&2
  touch "$dir/installed"
fi
echo "$dir"
