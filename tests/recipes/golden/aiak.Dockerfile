# Rendered by imgkit. Change the recipe, not this file.
FROM registry.baidubce.com/aihc-aiak/aiak-inference-llm:ubuntu22.04-cu12.3-torch2.4.0-py310_2.0.2.2

# Starts Ray, for a launch that asks for it
COPY imgkit/ray_cluster.py /opt/imgkit/ray_cluster.py

LABEL org.opencontainers.image.title=aiak \
      org.opencontainers.image.version=FINGERPRINT \
      org.opencontainers.image.base.name=registry.baidubce.com/aihc-aiak/aiak-inference-llm:ubuntu22.04-cu12.3-torch2.4.0-py310_2.0.2.2 \
      imgkit.image.fingerprint=FINGERPRINT
