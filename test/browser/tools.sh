#!/usr/bin/env bash
# Installs the tools that check the console into the user's cache, once, and prints their node_modules.
# They need Node.js 20 and npm. Building and running Precept needs neither.
set -euo pipefail

packages=(axe-core@4.14.1 oidc-provider@8.8.1 eslint@10.17.0 @eslint/js@10.0.1 typescript@7.1.2)
dir="${XDG_CACHE_HOME:-$HOME/.cache}/precept/console-tools/$(cksum <<<"${packages[*]}" | cut -d' ' -f1)"
if [ ! -e "$dir/installed" ]; then
  mkdir -p "$dir"
  npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --save-exact "${packages[@]}" >&2
  touch "$dir/installed"
fi
echo "$dir/node_modules"
