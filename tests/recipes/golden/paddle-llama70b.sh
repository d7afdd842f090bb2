docker run --init --name imgkit-paddle-llama70b \
  --label imgkit.recipe=paddle-llama70b \
  --label imgkit.url=http://127.0.0.1:8000 \
  --label imgkit.model=DeepSeek-R1-Distill-Llama-70B \
  --label imgkit.secrets=IMGKIT_API_KEY \
  -p 127.0.0.1:8000:8000 \
  --gpus 4 \
  --shm-size 16g \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/deepseek-ai/DeepSeek-R1-Distill-Llama-70B,target=/models/DeepSeek-R1-Distill-Llama-70B,readonly \
  --mount type=volume,source=imgkit-cache-paddle-llama70b-FINGERPRINT,target=/var/tmp \
  -e CUDA_CACHE_PATH=/var/tmp/cuda \
  -e IMGKIT_API_KEY \
  --entrypoint python3 \
  imgkit/paddle-gpu:FINGERPRINT \
  /opt/imgkit/paddle_server \
  --model /models/DeepSeek-R1-Distill-Llama-70B \
  --served-model-name DeepSeek-R1-Distill-Llama-70B \
  --host 0.0.0.0 \
  --port 8000 \
  --device gpu \
  --tensor-parallel 4 \
  --dtype bfloat16 \
  --temperature 0.2 \
  --top-k 20 \
  --top-p 0.9 \
  --repetition-penalty 1.1
