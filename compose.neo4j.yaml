# Two replicas on one Neo4j, with the example refunds pack:
#
#   PRECEPT_ADMIN_TOKEN=… PRECEPT_HASH_KEY=… PRECEPT_NEO4J_PASSWORD=… docker compose -f compose.neo4j.yaml up --build
#
# The replicas are on ports 7450 and 7451, and Neo4j's browser on 7474.
services:
  neo4j:
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/${PRECEPT_NEO4J_PASSWORD:?choose a password of at least 8 characters}
      NEO4J_dbms_usage__report_enabled: "false"
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: ["neo4j:/data"]
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--spider", "http://127.0.0.1:7474"]
      interval: 3s
      retries: 40

  precept-1: &replica
    build: .
    command: ["serve", "--listen", ":7450", "--store", "bolt://neo4j:7687", "--pack", "/packs/refunds"]
    environment:
      PRECEPT_ADMIN_TOKEN: ${PRECEPT_ADMIN_TOKEN:?choose a long random token}
      PRECEPT_HASH_KEY: ${PRECEPT_HASH_KEY:?choose a long random key, and keep it}
      # Without it, each container signs checkpoints with a key of its own, which ends with it.
      PRECEPT_CHECKPOINT_KEY: ${PRECEPT_CHECKPOINT_KEY:-}
      PRECEPT_NEO4J_PASSWORD: ${PRECEPT_NEO4J_PASSWORD}
    ports: ["127.0.0.1:7450:7450"]
    depends_on:
      neo4j: {condition: service_healthy}
    restart: on-failure
    stop_grace_period: 30s

  precept-2:
    <<: *replica
    ports: ["127.0.0.1:7451:7450"]

volumes:
  neo4j:
