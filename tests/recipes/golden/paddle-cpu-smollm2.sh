docker run --init --name imgkit-paddle-cpu-smollm2 \
  --label imgkit.recipe=paddle-cpu-smollm2 \
  --label imgkit.url=http://127.0.0.1:8000 \
  --label imgkit.model=SmolLM2-135M-Instruct \
  --label imgkit.secrets=IMGKIT_API_KEY \
  -p 127.0.0.1:8000:8000 \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/HuggingFaceTB/SmolLM2-135M-Instruct,target=/models/SmolLM2-135M-Instruct,readonly \
  -e IMGKIT_API_KEY \
  --entrypoint python3 \
  imgkit/paddle-cpu:FINGERPRINT \
  /opt/imgkit/paddle_server \
  --model /models/SmolLM2-135M-Instruct \
  --served-model-name SmolLM2-135M-Instruct \
  --host 0.0.0.0 \
  --port 8000 \
  --device cpu \
  --dtype float32 \
  --max-model-len 4096 \
  --temperature 0.2 \
  --top-k 20 \
  --top-p 0.9
