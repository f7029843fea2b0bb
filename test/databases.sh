#!/usr/bin/env bash
# Installs PostgreSQL and MySQL from conda-forge into a cache, where the tests look for them.
# It needs micromamba, and does nothing if they are there. The tests start and stop their own servers.
set -euo pipefail

packages=(postgresql=18.6 mysql-server=9.6.0)
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/precept/databases"
# PostgreSQL refuses to run as root, and no other user can read root's home.
[ "$(id -u)" != 0 ] || prefix=/var/cache/precept/databases

if [ "$(cat "$prefix/installed" 2>/dev/null)" = "${packages[*]}" ]; then
  exit 0
elif ! command -v micromamba >/dev/null; then
  echo "test/databases.sh: there is no micromamba; install it, or PostgreSQL and MySQL or MariaDB from your system's packages" >&2
  exit 1
fi
rm -rf "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
echo "${packages[*]}" >"$prefix/installed"
