# Rendered by imgkit. Change the recipe, not this file.
FROM debian:bookworm-slim

# Step 1: apt nginx
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      nginx \
      libnginx-mod-http-js \
      curl \
      openssl \
 && rm -rf /var/lib/apt/lists/*

# Step 2: copy gateway
COPY files/2/gateway /opt/imgkit/gateway

LABEL org.opencontainers.image.title=gateway \
      org.opencontainers.image.version=FINGERPRINT \
      org.opencontainers.image.base.name=debian:bookworm-slim \
      imgkit.image.fingerprint=FINGERPRINT
