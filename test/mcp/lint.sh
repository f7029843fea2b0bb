#!/usr/bin/env bash
# Lints the tests' MCP host, with the console's tools and rules.
set -euo pipefail
cd "$(dirname "$0")/../.."

modules=$(test/browser/tools.sh)
NODE_PATH="$modules" "$modules/.bin/eslint" --config test/browser/eslint.config.cjs --max-warnings 0 \
  --rule 'no-undef: error' --global console,process,URL test/mcp/*.cjs
