#!/usr/bin/env bash
# Tests the Python client against a real server. The arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

status=0
tools=$(./tools.sh) || status=$?
if [ "$status" = 3 ]; then
  why="the Python client's tests need Python 3.11 or later, with venv"
  [ "${CI:-}" != true ] || { echo "clients/python/test.sh: $why" >&2 && exit 1; }
  echo "skipped: $why"
  exit 0
fi
[ "$status" = 0 ] || exit "$status"
PYTHONDONTWRITEBYTECODE=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec "$tools/bin/python" -m pytest -q "$@"
