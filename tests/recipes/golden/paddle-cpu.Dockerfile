# Rendered by imgkit. Change the recipe, not this file.
FROM python:3.11-slim-bookworm

# Step 1: apt
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      libgomp1 \
 && rm -rf /var/lib/apt/lists/*

# Step 2: pip paddlenlp
COPY pip/2/ /opt/imgkit/pip/2/
RUN python3 -m pip install \
      --no-cache-dir \
      --no-deps \
      --no-compile \
      -r /opt/imgkit/pip/2/requirements.txt

# Step 3: pip paddle
COPY pip/3/ /opt/imgkit/pip/3/
RUN python3 -m pip install \
      --no-cache-dir \
      --no-compile --no-warn-conflicts \
      -c /opt/imgkit/pip/3/constraints.txt \
      paddlepaddle==3.0.0

# Step 4: copy server
COPY files/4/paddle_server /opt/imgkit/paddle_server

# Step 5: patch paddlenlp-read-only
COPY imgkit/patcher /opt/imgkit/patcher
COPY patches/paddlenlp-read-only/ /opt/imgkit/patches/paddlenlp-read-only/
RUN python3 /opt/imgkit/patcher /opt/imgkit/patches/paddlenlp-read-only

# Verify 1
RUN PYTHONPATH=/opt/imgkit python3 -W ignore -c "import paddle_server.main, paddle_server.weights"

LABEL org.opencontainers.image.title=paddle-cpu \
      org.opencontainers.image.version=FINGERPRINT \
      org.opencontainers.image.base.name=python:3.11-slim-bookworm \
      imgkit.image.fingerprint=FINGERPRINT
