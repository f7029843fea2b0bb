#!/usr/bin/env bash
# Lints the console's JavaScript, and checks its types.
set -euo pipefail
cd "$(dirname "$0")/../.."

modules=$(test/browser/tools.sh)
NODE_PATH="$modules" "$modules/.bin/eslint" --config test/browser/eslint.config.cjs --max-warnings 0 server/internal/console/static/console.js
"$modules/.bin/tsc" --allowJs --checkJs --strict --noEmit --target es2022 --module es2022 --lib es2022,dom,dom.iterable server/internal/console/static/console.js
server/internal/console/editor/build.sh --check
