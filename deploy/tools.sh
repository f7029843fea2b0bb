#!/usr/bin/env bash
# Installs the programs that deploy/check.sh needs into a cache, and prints their folder. It installs nothing that is there.
# It needs micromamba and Python 3, and Debian's apt-get unless promtool is on PATH.
set -euo pipefail

from_conda=(kubernetes-helm=4.2.0 docker-compose=5.5.1)
from_pypi=kubernetes-validate==1.37.0 # which carries Kubernetes' schemas
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/precept/deploy"

need() {
  command -v "$1" >/dev/null || { echo "deploy/tools.sh: there is no $1; install $2" >&2 && exit 1; }
}

# conda-forge's Prometheus has no promtool, so this unpacks the system's package, whose release fixes its version.
# It installs nothing on the system, and needs no root.
unpack_promtool() (
  local apt=(-qq -o "Dir::State::Lists=$prefix/apt/lists" -o "Dir::Cache=$prefix/apt")
  mkdir -p "$prefix/apt/lists/partial"
  cd "$prefix/apt"
  apt-get "${apt[@]}" update
  apt-get "${apt[@]}" download promtool 2>/dev/null || apt-get "${apt[@]}" download prometheus # as in Debian 12
  dpkg-deb --extract ./*.deb .
  mv usr/bin/promtool "$prefix/bin/"
  rm -rf "$prefix/apt"
)

if [ "$(cat "$prefix/installed" 2>/dev/null)" != "${from_conda[*]} $from_pypi" ]; then
  need micromamba it
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${from_conda[@]}" >&2
  python3 -m venv "$prefix/venv"
  "$prefix/venv/bin/pip" install --quiet --disable-pip-version-check "$from_pypi" >&2
  ln -s ../venv/bin/kubernetes-validate "$prefix/bin/"
  echo "${from_conda[*]} $from_pypi" >"$prefix/installed"
fi
if ! PATH="$prefix/bin:$PATH" command -v promtool >/dev/null; then
  need apt-get "promtool, from Prometheus"
  unpack_promtool >&2
fi
echo "$prefix/bin"
