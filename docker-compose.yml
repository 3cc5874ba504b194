# node infra/make-env.mjs && docker compose up --build --detach
x-taskherd: &taskherd
  build: { context: ., dockerfile: infra/Dockerfile }
  restart: unless-stopped
  # Longer than TASKHERD_GRACE_SECONDS, in which running tools can end.
  stop_grace_period: 90s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

x-environment: &environment
  DATABASE_URL: postgres://taskherd:${POSTGRES_PASSWORD:?run node infra/make-env.mjs}@postgres:5432/taskherd
  REDIS_URL: redis://:${REDIS_PASSWORD:?run node infra/make-env.mjs}@redis:6379
  TASKHERD_ENCRYPTION_KEY: ${TASKHERD_ENCRYPTION_KEY:?run node infra/make-env.mjs}
  TASKHERD_MODEL: ${TASKHERD_MODEL:-}
  TASKHERD_ALLOW_HOSTS: ${TASKHERD_ALLOW_HOSTS:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}
  OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
  ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

services:
  api:
    <<: *taskherd
    command: [api]
    environment:
      <<: *environment
      TASKHERD_ADMIN_KEY: ${TASKHERD_ADMIN_KEY:?run node infra/make-env.mjs}
    ports: ["${TASKHERD_PUBLISH:-127.0.0.1:7373}:7373"]
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:7373/readyz"]
      interval: 10s

  worker:
    <<: *taskherd
    command: [worker]
    deploy: { replicas: 2 }
    environment:
      <<: *environment
      TASKHERD_WORKER_PORT: "7374"
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:7374/readyz"]
      interval: 10s

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: taskherd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run node infra/make-env.mjs}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which stays closed while the image makes its first database.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, taskherd]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    # It only wakes workers, so it keeps nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run node infra/make-env.mjs}"]

volumes:
  data:
  postgres:
