#!/usr/bin/env bash
# Installs Cerbos, as its makers build it for npm, into the user's cache, once, and prints its binary.
set -euo pipefail

package=@cerbos/cerbos-linux-$(node -p process.arch)
version=0.55.0
dir="${XDG_CACHE_HOME:-$HOME/.cache}/precept/cerbos/$version"
if [ ! -e "$dir/installed" ]; then
  mkdir -p "$dir"
  npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --save-exact "$package@$version" >&2
  touch "$dir/installed"
fi
echo "$dir/node_modules/$package/$(basename "$package")"
