#!/usr/bin/env bash
# Runs Neo4j Community on loopback for tests, without Docker. It needs Java 17
# and, the first time, Maven. The user is neo4j, and the password precept-test.
#
#   test/neo4j.sh [serve [DIR [PORT]]]   serve in the foreground, with the data in DIR
#   test/neo4j.sh with COMMAND...        run COMMAND with PRECEPT_TEST_NEO4J set to a new server's URL
#   test/neo4j.sh download               only download Neo4j, as the other two do the first time
#
# Bolt also takes TLS if DIR/certificates/bolt has private.key and public.crt.
set -euo pipefail

version=5.26.30
password=precept-test
lib="${XDG_CACHE_HOME:-$HOME/.cache}/precept/neo4j-$version"

fail() {
  echo "test/neo4j.sh: $*" >&2
  exit 1
}

resolve() {
  command -v java >/dev/null || fail "there is no java; install Java 17"
  [ ! -d "$lib" ] || return 0
  command -v mvn >/dev/null || fail "there is no mvn; install Maven"
  mkdir -p "$(dirname "$lib")"
  local work
  work=$(mktemp -d "$lib.XXXXXX")
  cat >"$work/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>precept</groupId><artifactId>neo4j-for-tests</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>$version</version></dependency>
  </dependencies>
</project>
POM
  mvn --quiet --batch-mode --file "$work/pom.xml" -DincludeScope=runtime -DoutputDirectory="$work/lib" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies >&2 || fail "Maven could not resolve Neo4j $version"
  [ -d "$lib" ] || mv "$work/lib" "$lib"
  rm -r "$work"
}

serve() {
  local home=${1:-$(mktemp -d)} port=${2:-7687}
  mkdir -p "$home/conf"
  home=$(cd "$home" && pwd)
  cat >"$home/conf/neo4j.conf" <<CONF
server.default_listen_address=127.0.0.1
server.bolt.listen_address=127.0.0.1:$port
server.bolt.advertised_address=127.0.0.1:$port
server.http.enabled=false
server.https.enabled=false
server.bolt.telemetry.enabled=false
dbms.usage_report.enabled=false
server.memory.pagecache.size=1g
db.tx_log.preallocate=false
CONF
  if [ -f "$home/certificates/bolt/private.key" ]; then
    printf '%s\n' server.bolt.tls_level=OPTIONAL dbms.ssl.policy.bolt.enabled=true \
      dbms.ssl.policy.bolt.client_auth=NONE >>"$home/conf/neo4j.conf"
  fi
  local java=(java -Xmx2g -XX:+UseParallelGC -cp "$lib/*" --add-opens=java.base/{java.nio,java.io,sun.nio.ch}=ALL-UNNAMED)
  if [ ! -d "$home/data" ]; then
    NEO4J_HOME=$home NEO4J_CONF=$home/conf "${java[@]}" org.neo4j.cli.AdminTool dbms set-initial-password "$password" >&2
  fi
  exec "${java[@]}" org.neo4j.server.CommunityEntryPoint --home-dir="$home" --config-dir="$home/conf" --console-mode
}

listens() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

with() {
  local port=17687
  while listens "$port"; do port=$((port + 1)); done
  home=$(mktemp -d)
  serve "$home" "$port" >"$home/output" 2>&1 &
  server=$!
  trap 'kill -9 "$server" 2>/dev/null; wait "$server" 2>/dev/null || true; rm -rf "$home"' EXIT
  for _ in $(seq 600); do
    if grep -qs ' Started\.$' "$home/output"; then
      PRECEPT_TEST_NEO4J="neo4j://neo4j:$password@127.0.0.1:$port" "$@"
      return
    fi
    kill -0 "$server" 2>/dev/null || break
    sleep 0.3
  done
  cat "$home/output" >&2
  fail "Neo4j did not start"
}

case ${1:-serve} in
serve | with)
  resolve
  "${1:-serve}" "${@:2}"
  ;;
download) resolve ;;
*) fail "use: test/neo4j.sh [serve [DIR [PORT]]], test/neo4j.sh with COMMAND..., or test/neo4j.sh download" ;;
esac
