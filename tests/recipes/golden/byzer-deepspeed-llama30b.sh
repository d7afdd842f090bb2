docker run --init --name imgkit-byzer-deepspeed-llama30b \
  --label imgkit.recipe=byzer-deepspeed-llama30b \
  --label imgkit.url=http://127.0.0.1:8000 \
  --label imgkit.model=llama-30b \
  --label imgkit.secrets=IMGKIT_API_KEY \
  -p 127.0.0.1:8000:8000 \
  --gpus 4 \
  --shm-size 16g \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/huggyllama/llama-30b,target=/models/llama-30b,readonly \
  --mount type=volume,source=imgkit-cache-byzer-deepspeed-llama30b-FINGERPRINT,target=/var/tmp \
  -e CUDA_CACHE_PATH=/var/tmp/cuda \
  -e RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES=1000000000 \
  -e RAY_memory_monitor_refresh_ms=0 \
  -e IMGKIT_API_KEY \
  --entrypoint python3 \
  imgkit/byzer-deepspeed:FINGERPRINT \
  /opt/imgkit/ray_cluster.py head \
  --address 127.0.0.1 \
  --port 6379 \
  --gpus 4 \
  -- python3 /opt/imgkit/byzer_server \
  --model /models/llama-30b \
  --served-model-name llama-30b \
  --host 0.0.0.0 \
  --port 8000 \
  --gpus 4 \
  --max-model-len 2048 \
  --backend deepspeed
