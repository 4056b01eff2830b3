# A cluster on one host. See docs/reference/cluster.md.
name: tthe

x-tthe: &tthe
  image: tthe
  build: .
  init: true
  mem_limit: 8g
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    s3: {condition: service_healthy}

x-cluster: &cluster
  TTHE_STORE: s3://tthe/store
  TTHE_POSTGRES: postgresql://tthe:${TTHE_PASSWORD:?set it to letters and digits}@postgres:5432/tthe
  TTHE_REDIS: redis://:${TTHE_PASSWORD}@redis:6379/0
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: tthe
  AWS_SECRET_ACCESS_KEY: ${TTHE_PASSWORD}

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tthe
      POSTGRES_PASSWORD: ${TTHE_PASSWORD}
    command: [postgres, -c, max_connections=300]
    ports: ["${TTHE_LISTEN:-127.0.0.1}:5432:5432"]
    volumes: ["history:/var/lib/postgresql/data"]
    mem_limit: 2g
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tthe]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    environment:
      REDISCLI_AUTH: ${TTHE_PASSWORD}
    command: [redis-server, --save, "", --requirepass, "${TTHE_PASSWORD}"]
    ports: ["${TTHE_LISTEN:-127.0.0.1}:6379:6379"]
    mem_limit: 512m
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    environment:
      AWS_ACCESS_KEY_ID: tthe
      AWS_SECRET_ACCESS_KEY: ${TTHE_PASSWORD}
    # Only the S3 port asks for a key, so the others stay inside the container.
    command: [server, -s3, -ip=127.0.0.1, -s3.ip.bind=0.0.0.0, -master.telemetry=false]
    ports: ["${TTHE_LISTEN:-127.0.0.1}:8333:8333"]
    volumes: ["store:/data"]
    mem_limit: 2g
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 30

  worker:
    <<: *tthe
    command: [worker, --slots, "${TTHE_SLOTS:-2}"]
    environment:
      <<: *cluster
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
    deploy: {replicas: 2}
    restart: unless-stopped
    # A worker that is asked to stop first finishes its batches.
    stop_grace_period: 10m

  # docker compose run --rm tthe study experiment.toml
  tthe:
    <<: *tthe
    profiles: [command]
    command: [--help]
    environment: *cluster
    working_dir: /experiments
    volumes: ["${TTHE_EXPERIMENTS:-.}:/experiments:ro"]

volumes:
  history:
  store:
