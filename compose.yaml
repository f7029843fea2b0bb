# Two replicas on one PostgreSQL, with the example refunds pack:
#
#   PRECEPT_ADMIN_TOKEN=… PRECEPT_HASH_KEY=… PRECEPT_CHECKPOINT_KEY=… PRECEPT_POSTGRES_PASSWORD=… docker compose up --build
#
# The replicas are on ports 7450 and 7451. compose.neo4j.yaml is the same on Neo4j.
services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: precept
      POSTGRES_PASSWORD: ${PRECEPT_POSTGRES_PASSWORD:?choose a password; for data that is in Neo4j, use compose.neo4j.yaml}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, since the server that first fills the folder listens only on its socket.
      test: ["CMD", "pg_isready", "--quiet", "--host", "127.0.0.1", "--username", "precept"]
      interval: 2s
      retries: 60
    restart: unless-stopped

  precept-1: &replica
    build: .
    command: ["serve", "--listen", ":7450", "--store", "postgres://precept@postgres:5432/precept", "--pack", "/packs/refunds"]
    environment:
      PRECEPT_ADMIN_TOKEN: ${PRECEPT_ADMIN_TOKEN:?choose a long random token}
      PRECEPT_HASH_KEY: ${PRECEPT_HASH_KEY:?choose a long random key, and keep it}
      PRECEPT_CHECKPOINT_KEY: ${PRECEPT_CHECKPOINT_KEY:?choose another long random key, and keep it}
      PRECEPT_POSTGRES_PASSWORD: ${PRECEPT_POSTGRES_PASSWORD}
    ports: ["127.0.0.1:7450:7450"]
    depends_on:
      postgres: {condition: service_healthy}
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 30s

  precept-2:
    <<: *replica
    ports: ["127.0.0.1:7451:7450"]

volumes:
  postgres:
