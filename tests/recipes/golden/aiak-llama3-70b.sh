docker run --init --name imgkit-aiak-llama3-70b \
  --label imgkit.recipe=aiak-llama3-70b \
  --label imgkit.url=http://127.0.0.1:8888 \
  --label imgkit.model=Meta-Llama-3-70B \
  --label imgkit.secrets=VLLM_API_KEY \
  -p 127.0.0.1:8888:8888 \
  --gpus 8 \
  --shm-size 32g \
  --user root \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/_bos/cce-ai-datasets+huggingface.co+meta-llama+Meta-Llama-3-70B,target=/mnt/model,readonly \
  --mount type=volume,source=imgkit-cache-aiak-llama3-70b-FINGERPRINT,target=/var/tmp \
  -e VLLM_CACHE_ROOT=/var/tmp/vllm \
  -e TRITON_CACHE_DIR=/var/tmp/triton \
  -e TORCHINDUCTOR_CACHE_DIR=/var/tmp/inductor \
  -e CUDA_CACHE_PATH=/var/tmp/cuda \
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
  imgkit/aiak:FINGERPRINT \
  -c 'd=$(mktemp -d) && printf %s "$IMGKIT_GUARD" >"$d/imgkit_guard.py" && export IMGKIT_GUARD_DIR="$d" PYTHONPATH="$d${PYTHONPATH:+:$PYTHONPATH}" && exec "$@"' guard python3 -m vllm.entrypoints.openai.api_server \
  --model /mnt/model \
  --served-model-name Meta-Llama-3-70B \
  --middleware=imgkit_guard.Guard \
  --host 0.0.0.0 \
  --port 8888 \
  --tensor-parallel-size 8 \
  --dtype float16 \
  --enable-prefix-caching \
  --gpu-memory-utilization 0.8
