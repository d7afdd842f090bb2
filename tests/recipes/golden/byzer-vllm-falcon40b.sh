docker run --init --name imgkit-byzer-vllm-falcon40b \
  --label imgkit.recipe=byzer-vllm-falcon40b \
  --label imgkit.url=http://127.0.0.1:8000 \
  --label imgkit.model=falcon-40b \
  --label imgkit.secrets=IMGKIT_API_KEY \
  -p 127.0.0.1:8000:8000 \
  --gpus 8 \
  --shm-size 16g \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/tiiuae/falcon-40b,target=/models/falcon-40b,readonly \
  --mount type=volume,source=imgkit-cache-byzer-vllm-falcon40b-FINGERPRINT,target=/var/tmp \
  -e CUDA_CACHE_PATH=/var/tmp/cuda \
  -e RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES=1000000000 \
  -e IMGKIT_API_KEY \
  --entrypoint python3 \
  imgkit/byzer-vllm:FINGERPRINT \
  /opt/imgkit/ray_cluster.py head \
  --address 127.0.0.1 \
  --port 6379 \
  --gpus 8 \
  -- python3 /opt/imgkit/byzer_server \
  --model /models/falcon-40b \
  --served-model-name falcon-40b \
  --host 0.0.0.0 \
  --port 8000 \
  --gpus 8 \
  --max-model-len 2048 \
  --backend vllm
