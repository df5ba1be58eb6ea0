# Two nodes behind nginx, with Postgres and Prometheus. docs/fleet.md says what to set.
name: steadygate

x-node: &node
  build: ../..
  image: steadygate
  restart: unless-stopped
  # Longer than timeouts.drain_delay and timeouts.shutdown together.
  stop_grace_period: 150s
  environment:
    STEADYGATE_CONFIG: /etc/steadygate.toml
    STEADYGATE_DATABASE_URL: postgres://steadygate@postgres/steadygate
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    STEADYGATE_ADMIN_TOKEN: ${STEADYGATE_ADMIN_TOKEN:?choose a token}
    STEADYGATE_READ_TOKEN: ${STEADYGATE_READ_TOKEN:?choose a token}
    UPSTREAM_KEY: ${UPSTREAM_KEY:?give the upstream's key}
  configs:
    - source: steadygate
      target: /etc/steadygate.toml
  depends_on:
    postgres:
      condition: service_healthy

services:
  node-1:
    <<: *node
    volumes: [node-1:/data]

  node-2:
    <<: *node
    volumes: [node-2:/data]

  nginx:
    image: nginx:1.28-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:7171:7171"]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro]
    depends_on: [node-1, node-2]

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: steadygate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=steadygate]
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    secrets: [read_token]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

configs:
  steadygate:
    file: ./steadygate.toml

secrets:
  read_token:
    environment: STEADYGATE_READ_TOKEN

volumes:
  node-1:
  node-2:
  postgres:
  prometheus:
