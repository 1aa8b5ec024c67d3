# The shop assistant, its database, and a proxy that gets its certificate. See docs/deploy.md.
name: callgate

services:
  assistant:
    build: .
    command: [serve, --host, 0.0.0.0, --workers, "${WORKERS:-1}"]
    env_file: .env
    environment:
      CALLGATE_SECRET: ${CALLGATE_SECRET:?Set it in .env}
      CALLGATE_URL: https://${CHAT_DOMAIN:?Set it in .env}
      CALLGATE_STORE: postgresql://callgate@database/callgate
      SHOP_DATABASE_URL: postgresql://callgate@database/callgate
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      # No port is published, so only the proxy can say whose request it is.
      FORWARDED_ALLOW_IPS: "*"
    volumes:
      - home:/home/callgate # the embedded model, and errors.log
    depends_on:
      database:
        condition: service_healthy
    init: true
    stop_grace_period: 60s # calls that have started get 40 s
    restart: unless-stopped

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: callgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, callgate]
      interval: 5s
      retries: 12
    restart: unless-stopped

  proxy:
    image: caddy:2
    command: [caddy, reverse-proxy, --from, "${CHAT_DOMAIN:?Set it in .env}", --to, "assistant:8000"]
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data
    restart: unless-stopped

volumes:
  home:
  database:
  certificates:
