# HYPERTAXA_PASSWORD=... docker compose -f deploy/compose.yaml up --detach
# docs/deployment.md lists the settings.
name: hypertaxa

x-login: &login admin:${HYPERTAXA_PASSWORD:?set it to a password of your choice, for the UI}

x-service: &service
  image: localhost/hypertaxa:cpu
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 3m

x-worker: &worker
  <<: *service
  env_file: dask.env
  volumes: ["dask-secret:/secrets/dask:ro", "results:/results"]
  networks: [dask]
  depends_on:
    scheduler: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, http-health, "127.0.0.1:8788", /health]

services:
  secrets:
    <<: *service
    build: {context: .., dockerfile: docker/Dockerfile}
    pull_policy: build
    restart: "no"
    command: make-secrets /secrets
    volumes: ["dask-secret:/secrets/dask", "database-secret:/secrets/database"]
    network_mode: none

  postgres:
    image: docker.io/library/postgres:15-bookworm
    restart: unless-stopped
    logging: *logging
    command: postgres -h 0.0.0.0 -p 5432
    environment:
      PGDATA: /var/lib/postgresql/data/pgdata
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD_FILE: /secrets/database/password
    volumes: ["database:/var/lib/postgresql/data", "database-secret:/secrets/database:ro"]
    networks: [database]
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, prefect]

  # Prefect's server, with a route that shows the reports in /results behind the same password.
  prefect:
    <<: *service
    command:
      - sh
      - -c
      - PREFECT_SERVER_DATABASE_PASSWORD=`cat /secrets/database/password` exec uvicorn --factory flows.server.reports:prefect_with_reports --host 0.0.0.0 --port 4200 --no-access-log
    env_file: prefect.env
    environment:
      PREFECT_SERVER_API_AUTH_STRING: *login
    ports: ["127.0.0.1:${HYPERTAXA_PORT:-4200}:4200"]
    volumes: ["prefect:/workspace", "results:/results:ro", "database-secret:/secrets/database:ro"]
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, http-health, "127.0.0.1:4200", /api/health]

  scheduler:
    <<: *service
    command: dask scheduler --protocol tls --host 0.0.0.0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    env_file: dask.env
    volumes: ["dask-secret:/secrets/dask:ro"]
    networks: [dask]
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, http-health, "127.0.0.1:8787", /health]

  # No nanny: the container's limit and restart policy do its work.
  worker:
    <<: *worker
    command: >-
      dask worker tls://scheduler:8786 --nthreads 1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:8788
      --memory-limit ${HYPERTAXA_WORKER_MEMORY:-4GB}
    mem_limit: ${HYPERTAXA_WORKER_MEMORY:-4GB}
    deploy:
      replicas: ${HYPERTAXA_WORKERS:-2}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    image: localhost/hypertaxa:cuda
    build: {context: .., dockerfile: docker/Dockerfile, args: {VARIANT: cuda}}
    pull_policy: build
    command: >-
      dask worker tls://scheduler:8786 --nthreads 1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:8788
      --memory-limit 8GB --resources GPU=1
    mem_limit: 8GB
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  pipeline:
    <<: *service
    command:
      - hypertaxa
      - serve
      - --run-now
      - --scheduler=tls://scheduler:8786
      - --methods=${HYPERTAXA_METHODS:-all}
      - --rate=${HYPERTAXA_KEGG_RATE:-3}
    env_file: dask.env
    environment:
      HYPERTAXA_HOME: /workspace
      HYPERTAXA_OUT: /results
      HYPERTAXA_CRON: ${HYPERTAXA_CRON:-0 3 * * 1}
      HYPERTAXA_TIMEZONE: ${HYPERTAXA_TIMEZONE:-UTC}
      HYPERTAXA_KEGG_URL:
      HYPERTAXA_UI_SHOWS_REPORTS: "1"
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: *login
    volumes: ["workspace:/workspace", "results:/results", "dask-secret:/secrets/dask:ro"]
    networks: [default, dask]
    stop_grace_period: 1m
    depends_on:
      prefect: {condition: service_healthy}
      scheduler: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, hypertaxa, serve, --check]

networks:
  default:
  dask: {internal: true}
  database: {internal: true}

volumes:
  workspace:
  results:
  prefect:
  database:
  dask-secret:
  database-secret:
