# PostgreSQL, the service and two workers. See docs/scaling.md for the two files that it reads.
x-machine: &machine
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  ulimits: { nofile: 65536 }
  env_file: .env
  environment:
    AUTOLOOP_DATABASE_URL: postgresql://autoloop:${POSTGRES_PASSWORD:?Set it in .env}@database/autoloop
  configs: [{ source: rules, target: /data/rules.json }]
  depends_on: { database: { condition: service_healthy } }
  # So that bubblewrap can make its namespaces.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

x-worker: &worker
  <<: *machine
  healthcheck: { disable: true } # The image's check asks a port, and a worker has none.

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: autoloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: { test: pg_isready --host 127.0.0.1 --username autoloop, interval: 2s, retries: 30 }

  up:
    <<: *machine
    command: up --host 0.0.0.0 --name up --slots 0
    ports: ["127.0.0.1:8787:8787"]
    volumes: [up:/data]

  worker-1:
    <<: *worker
    command: worker --name worker-1
    volumes: [worker-1:/data]

  worker-2:
    <<: *worker
    command: worker --name worker-2
    volumes: [worker-2:/data]

configs:
  rules: { file: ./rules.json }

volumes: { database: {}, up: {}, worker-1: {}, worker-2: {} }
