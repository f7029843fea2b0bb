#!/usr/bin/env bash
# Installs the official TypeScript MCP client and the reference filesystem server into the
# user's cache, once, and prints their node_modules. They need Node.js 20 and npm.
set -euo pipefail

packages=(@modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/server-filesystem@2026.8.31)
dir="${XDG_CACHE_HOME:-$HOME/.cache}/precept/mcp/$(cksum <<<"${packages[*]}" | cut -d' ' -f1)"
if [ ! -e "$dir/installed" ]; then
  mkdir -p "$dir"
  npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --save-exact "${packages[@]}" >&2
  touch "$dir/installed"
fi
echo "$dir/node_modules"
