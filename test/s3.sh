#!/usr/bin/env bash
# Installs SeaweedFS, an S3 server, from conda-forge into a cache, where the tests look for it.
# It needs micromamba, and does nothing if it is there. The tests start and stop their own server.
set -euo pipefail

package=seaweedfs=4.18
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/precept/s3"

if [ "$(cat "$prefix/installed" 2>/dev/null)" = "$package" ]; then
  exit 0
elif ! command -v micromamba >/dev/null; then
  echo "test/s3.sh: there is no micromamba; install it, or put SeaweedFS's weed on the PATH" >&2
  exit 1
fi
rm -rf "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2
echo "$package" >"$prefix/installed"
