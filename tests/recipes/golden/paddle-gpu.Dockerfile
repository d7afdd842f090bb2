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
      -r /opt/imgkit/pip/2/requirements.txt

# Step 3: pip paddle
COPY pip/3/ /opt/imgkit/pip/3/
RUN python3 -m pip install \
      --no-cache-dir \
      --index-url https://www.paddlepaddle.org.cn/packages/stable/cu123/ \
      --no-warn-conflicts \
      -c /opt/imgkit/pip/3/constraints.txt \
      paddlepaddle-gpu==3.0.0rc1

# Step 4: copy server
COPY files/4/paddle_server /opt/imgkit/paddle_server

# Step 5: patch paddlenlp-read-only
COPY imgkit/patcher /opt/imgkit/patcher
COPY patches/paddlenlp-read-only/ /opt/imgkit/patches/paddlenlp-read-only/
RUN python3 /opt/imgkit/patcher /opt/imgkit/patches/paddlenlp-read-only

# Starts Ray, for a launch that asks for it
COPY imgkit/ray_cluster.py /opt/imgkit/ray_cluster.py

# Verify 1
RUN python3 -m pip show --quiet paddlepaddle-gpu

# Verify 2
RUN PYTHONPATH=/opt/imgkit python3 -c "import paddle_server.main"

LABEL org.opencontainers.image.title=paddle-gpu \
      org.opencontainers.image.version=FINGERPRINT \
      org.opencontainers.image.base.name=python:3.11-slim-bookworm \
      imgkit.image.fingerprint=FINGERPRINT
