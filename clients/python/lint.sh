#!/usr/bin/env bash
# Lints the Python client, and checks the types of its source and examples.
set -euo pipefail
cd "$(dirname "$0")"

tools=$(./tools.sh) || { echo "clients/python/lint.sh: it needs Python 3.11 or later, and requirements-dev.txt installed" >&2 && exit 1; }
"$tools/bin/ruff" check --no-cache
"$tools/bin/ruff" format --no-cache --diff --quiet
"$tools/bin/mypy" --cache-dir "$tools/mypy-cache"
