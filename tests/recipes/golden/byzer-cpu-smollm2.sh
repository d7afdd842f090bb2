docker run --init --name imgkit-byzer-cpu-smollm2 \
  --label imgkit.recipe=byzer-cpu-smollm2 \
  --label imgkit.url=http://127.0.0.1:8000 \
  --label imgkit.model=SmolLM2-135M-Instruct \
  --label imgkit.secrets=IMGKIT_API_KEY \
  -p 127.0.0.1:8000:8000 \
  --shm-size 2g \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/HuggingFaceTB/SmolLM2-135M-Instruct,target=/models/SmolLM2-135M-Instruct,readonly \
  -e RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES=1000000000 \
  -e IMGKIT_API_KEY \
  --entrypoint python3 \
  imgkit/byzer-cpu:FINGERPRINT \
  /opt/imgkit/ray_cluster.py head \
  --address 127.0.0.1 \
  --port 6379 \
  --gpus 0 \
  -- python3 /opt/imgkit/byzer_server \
  --model /models/SmolLM2-135M-Instruct \
  --served-model-name SmolLM2-135M-Instruct \
  --host 0.0.0.0 \
  --port 8000 \
  --max-model-len 2048 \
  --backend transformers
