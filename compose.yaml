# Two nodes on one PostgreSQL, behind Caddy, which gets a TLS certificate for VERBGATE_DOMAIN. See docs/deploy.md.
services:
  verbgate:
    build: .
    init: true
    restart: unless-stopped
    deploy:
      replicas: 2
    environment:
      VERBGATE_DATABASE_URL: postgres://verbgate@postgres/verbgate
      PGPASSWORD: ${POSTGRES_PASSWORD:?see docs/deploy.md}
      VERBGATE_MASTER_KEY: ${VERBGATE_MASTER_KEY:?see docs/deploy.md}
      VERBGATE_ADMIN_KEY: ${VERBGATE_ADMIN_KEY:?see docs/deploy.md}
      VERBGATE_PUBLIC_URL: https://${VERBGATE_DOMAIN:?see docs/deploy.md}
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: verbgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploy.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, verbgate]
      interval: 2s
      retries: 30

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    configs:
      - source: caddyfile
        target: /etc/caddy/Caddyfile
    volumes:
      - certificates:/data

configs:
  caddyfile:
    content: |
      ${VERBGATE_DOMAIN} {
        reverse_proxy {
          dynamic a verbgate 7420 {
            refresh 5s
          }
          lb_try_duration 5s
        }
      }

volumes:
  postgres:
  certificates:
