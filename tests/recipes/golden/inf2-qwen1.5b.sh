docker run --init --name imgkit-inf2-qwen1.5b \
  --label imgkit.recipe=inf2-qwen1.5b \
  --label imgkit.url=http://127.0.0.1:8000 \
  --label imgkit.model=DeepSeek-R1-Distill-Qwen-1.5B \
  --label imgkit.secrets=VLLM_API_KEY \
  -p 127.0.0.1:8000:8000 \
  --device /dev/neuron0 \
  --shm-size 8g \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B,target=/models/DeepSeek-R1-Distill-Qwen-1.5B,readonly \
  --mount type=volume,source=imgkit-neuron-cache,target=/var/tmp/neuron-compile-cache \
  --mount type=volume,source=imgkit-cache-inf2-qwen1.5b-FINGERPRINT,target=/var/cache/imgkit \
  -e VLLM_CACHE_ROOT=/var/cache/imgkit/vllm \
  -e TRITON_CACHE_DIR=/var/cache/imgkit/triton \
  -e TORCHINDUCTOR_CACHE_DIR=/var/cache/imgkit/inductor \
  -e NEURON_RT_NUM_CORES=2 \
  -e NEURON_COMPILE_CACHE_URL=/var/tmp/neuron-compile-cache \
  -e 'IMGKIT_GUARD=import hmac, os, starlette.responses
keys = [key for name in ["VLLM_API_KEY"] if (key := os.environb.get(name.encode()))]
class Guard:
    def __init__(self, app): self.app = app
    async def __call__(self, scope, receive, send):
        sent, root = dict(scope.get("headers", ())), scope.get("root_path", "")
        passes = not keys or scope["type"] == "lifespan"
        passes |= any(scope.get("path") in (path, root + path) for path in ["/health", "/metrics"])
        passes |= scope.get("method") == "OPTIONS" and {b"origin", b"access-control-request-method"} <= set(sent)
        passes |= any(hmac.compare_digest(sent.get(b"authorization", b"")[7:], key) for key in keys)
        refusal = starlette.responses.JSONResponse({"error": "Unauthorized"}, 401)
        await (self.app if passes else refusal)(scope, receive, send)' \
  -e VLLM_API_KEY \
  --entrypoint sh \
  imgkit/neuron-vllm:FINGERPRINT \
  -c 'd=$(mktemp -d) && printf %s "$IMGKIT_GUARD" >"$d/imgkit_guard.py" && export IMGKIT_GUARD_DIR="$d" PYTHONPATH="$d${PYTHONPATH:+:$PYTHONPATH}" && exec "$@"' guard python3 -m vllm.entrypoints.openai.api_server \
  --model /models/DeepSeek-R1-Distill-Qwen-1.5B \
  --served-model-name DeepSeek-R1-Distill-Qwen-1.5B \
  --middleware=imgkit_guard.Guard \
  --host 0.0.0.0 \
  --port 8000 \
  --tensor-parallel-size 2 \
  --block-size 4096 \
  --max-num-seqs 8 \
  --max-model-len 4096 \
  --guided-decoding-backend lm-format-enforcer \
  --swap-space 0
