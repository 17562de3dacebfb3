# A gateway, two workers, PostgreSQL and Redis. See docs/deploying.md.
#
#   docker compose run --rm gateway keys create --workspace main --role admin
#   docker compose up -d
#
# Settings go in a file named .env beside this one. For vLLM on this host's GPU:
#
#   COMPOSE_PROFILES=gpu
#   TABLETRACE_LLM_URL=http://vllm:8000/v1
#
# Only vLLM runs as root. With TABLETRACE_DATABASE_URL or TABLETRACE_REDIS_URL in .env, the server of that kind here runs
# idle. Put your own database's password in its URL, and write $ as %24.
name: tabletrace

x-tabletrace: &tabletrace
  build:
    context: .
    dockerfile: docker/Dockerfile
  env_file:
    - path: .env
      required: false
  # These win over env_file, so each that .env may set must name its own variable.
  environment:
    TABLETRACE_DATA_DIR: /data
    TABLETRACE_KEY_FILE: /keys/secret.key
    TABLETRACE_DATABASE_URL: ${TABLETRACE_DATABASE_URL:-postgresql://tabletrace@postgres/tabletrace}
    # Apart from the URL, so that its signs need no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:-tabletrace}
    TABLETRACE_REDIS_URL: ${TABLETRACE_REDIS_URL:-redis://redis:6379/0}
    TABLETRACE_LLM_URL: ${TABLETRACE_LLM_URL:-}
  volumes:
    - keys:/keys
    - models:/models
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  init: true
  restart: unless-stopped
  # Longer than TABLETRACE_DRAIN_SECONDS.
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gateway:
    <<: *tabletrace
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, healthcheck, "http://127.0.0.1:8000/readyz"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *tabletrace
    command: [worker, --metrics-host, 0.0.0.0, --metrics-port, "9100"]
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      test: [CMD, healthcheck, "http://127.0.0.1:9100/metrics"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  postgres:
    image: postgres:15
    user: postgres
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: tabletrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-tabletrace}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tabletrace]
      interval: 5s
      start_period: 30s

  redis:
    image: redis:7
    user: redis
    # It holds only job ids, which the workers put back after a restart.
    command: [redis-server, --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  vllm:
    profiles: [gpu]
    image: vllm/vllm-openai:v0.35.0
    command:
      - Qwen/Qwen3.5-9B
      - '--structured-outputs-config={"backend":"xgrammar","disable_any_whitespace":true}'
      - --enable-prefix-caching
      - --enable-prompt-tokens-details
      - --max-model-len=32768
      # vLLM refuses to start this model with more sequences than its cache holds.
      - --max-num-seqs=${TABLETRACE_LLM_SLOTS:-32}
      - --language-model-only
      - --reasoning-parser=qwen3
    environment:
      VLLM_NO_USAGE_STATS: "1"
    volumes:
      - weights:/root/.cache/huggingface
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
    restart: unless-stopped
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health', timeout=8)"]
      interval: 15s
      timeout: 10s
      # The first start downloads the weights.
      start_period: 60m

volumes:
  postgres:
  keys:
  models:
  weights:
