# Rendered by imgkit. Change the recipe, not this file.
FROM python:3.11-slim-bookworm

# Step 1: pip torch
RUN python3 -m pip install \
      --no-cache-dir \
      --no-deps \
      --extra-index-url=https://download.pytorch.org/whl/cpu \
      torch==2.5.1

# Step 2: pip byzer
COPY pip/2/ /opt/imgkit/pip/2/
RUN python3 -m pip install \
      --no-cache-dir \
      --no-compile \
      -c /opt/imgkit/pip/2/constraints.txt \
      byzerllm \
      'ray[default]' \
      pyjava \
      fastapi \
      uvicorn \
      pandas \
      pyarrow \
      prompt-toolkit \
      rich \
      tabulate \
      transformers \
      accelerate \
      sentence-transformers

# Step 3: copy server
COPY files/3/byzer_server /opt/imgkit/byzer_server

# Step 4: copy
COPY files/4/ray_cluster.py /opt/imgkit/ray_cluster.py

# Verify 1
RUN PYTHONPATH=/opt/imgkit RAY_ENABLE_AUTO_CONNECT=0 python3 -c "import byzer_server.api, byzerllm.auto, sentence_transformers"

LABEL org.opencontainers.image.title=byzer-cpu \
      org.opencontainers.image.version=FINGERPRINT \
      org.opencontainers.image.base.name=python:3.11-slim-bookworm \
      imgkit.image.fingerprint=FINGERPRINT
