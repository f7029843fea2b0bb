#!/usr/bin/env bash
# Lints the package, and checks the types of its source and its examples.
set -euo pipefail
source "$(dirname "$0")/copy.sh"

eslint --max-warnings 0 .
tsc
