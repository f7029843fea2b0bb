#!/usr/bin/env bash
# Runs a command with a new PostgreSQL on loopback, and PRECEPT_TEST_POSTGRES set to its URL.
#
#   test/postgres.sh with COMMAND...           for tests: nothing is synced to the disk
#   test/postgres.sh durable-with COMMAND...   for benchmarks: commits are synced, as by default
set -euo pipefail

password=precept-test

fail() {
  echo "test/postgres.sh: $*" >&2
  exit 1
}

settings="-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=500"
case ${1:-} in
with) settings+=" -c fsync=off -c full_page_writes=off" ;;
durable-with) settings+=" -c shared_buffers=1GB -c max_wal_size=4GB" ;; # as much cache as test/neo4j.sh gives
*) fail "use: test/postgres.sh with COMMAND..., or test/postgres.sh durable-with COMMAND..." ;;
esac

# The same places as in internal/test/databases.
installed="${XDG_CACHE_HOME:-$HOME/.cache}/precept/databases/bin:/var/cache/precept/databases/bin:$PATH"
for debian in /usr/lib/postgresql/*/bin; do installed+=":$debian"; done
bin=$(dirname "$(PATH=$installed command -v pg_ctl)")
[ -x "$bin/initdb" ] || fail "there is no PostgreSQL; run test/databases.sh to install it"

home=$(mktemp -d)
owner=()
if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses to run as root
  chown 65534:65534 "$home"
  owner=(setpriv --reuid=65534 --regid=65534 --clear-groups)
fi
run() { (cd "$home" && LC_ALL=C ${owner[@]+"${owner[@]}"} "$bin/$1" "${@:2}" >>"$home/output" 2>&1); }
trap 'run pg_ctl stop --pgdata=data --mode=immediate || true; rm -rf "$home"' EXIT

port=15432
while (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do port=$((port + 1)); done
echo "$password" >"$home/password"
chmod a+r "$home/password"
if ! run initdb --no-sync --pgdata=data --encoding=UTF8 --locale=C --auth=password --pwfile=password --username=precept ||
  ! run pg_ctl start --pgdata=data --options="-p $port $settings"; then
  cat "$home/output" >&2
  fail "PostgreSQL did not start"
fi
PRECEPT_TEST_POSTGRES="postgres://precept:$password@127.0.0.1:$port/postgres?sslmode=disable" "${@:2}"
