#!/usr/bin/env bash
# Builds the tarball, installs it outside the checkout, and tests it there against a real server.
# Its arguments go to `node --test`. PRECEPT_TEST_BINARY names a precept that is already built.
set -euo pipefail
source "$(dirname "$0")/copy.sh"

if [ -z "${PRECEPT_TEST_BINARY:-}" ]; then
  export PRECEPT_TEST_BINARY="$work/precept"
  go build -C "$root" -o "$PRECEPT_TEST_BINARY" ./cmd/precept
fi
npm pack --loglevel warn --pack-destination "$work" >&2

mkdir "$work/app"
cd "$work/app"
echo '{"type": "module"}' >package.json
npm install --offline --silent --no-audit --no-fund "$work"/*.tgz
node -e 'import("@precept-graph/client")' # the client needs no other package
ln -s "$tools"/node_modules/{ai,@ai-sdk,zod,@types} node_modules
cp -R "$work"/package/{examples,test} .
PRECEPT_TEST_ROOT="$root" node --test --test-reporter spec --test-timeout 60000 "$@" test/all.js
