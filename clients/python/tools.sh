#!/usr/bin/env bash
# Installs requirements-dev.txt into the user's cache, once, and prints that environment's folder.
# It exits 3 where there is no Python 3.11 or later.
set -euo pipefail
cd "$(dirname "$0")"

python=${PYTHON:-python3}
"$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || exit 3
key=$({ "$python" -c 'import sys; print(sys.version, sys.base_prefix)' && cat requirements-dev.txt; } | cksum | cut -d' ' -f1)
dir="${XDG_CACHE_HOME:-$HOME/.cache}/precept/python-tools/$key"
if [ ! -e "$dir/installed" ]; then
  "$python" -m venv --clear "$dir" >&2
  "$dir/bin/pip" install --quiet --disable-pip-version-check -r requirements-dev.txt >&2
  touch "$dir/installed"
fi
echo "$dir"
