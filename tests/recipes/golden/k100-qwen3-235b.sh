# On 192.0.2.1 (head)
docker run --detach --init --name imgkit-k100-qwen3-235b-node0 \
  --label imgkit.recipe=k100-qwen3-235b \
  --label imgkit.url=http://127.0.0.1:8010 \
  --label imgkit.model=Qwen3-235B-A22B \
  --label imgkit.node=192.0.2.1 \
  --label 'imgkit.secrets=VLLM_API_KEY RAY_AUTH_TOKEN' \
  --network host \
  --device /dev/kfd \
  --device /dev/dri \
  --group-add video \
  --cap-add SYS_PTRACE \
  --security-opt seccomp=unconfined \
  --ipc host \
  --shm-size 400g \
  --ulimit memlock=-1:-1 \
  --ulimit stack=-1:-1 \
  --user root \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/Qwen/Qwen3-235B-A22B,target=/models/Qwen3-235B-A22B,readonly \
  --mount type=bind,source=/opt/hyhal,target=/opt/hyhal,readonly \
  --mount type=volume,source=imgkit-cache-k100-qwen3-235b-FINGERPRINT,target=/var/tmp \
  -e VLLM_CACHE_ROOT=/var/tmp/vllm \
  -e TRITON_CACHE_DIR=/var/tmp/triton \
  -e TORCHINDUCTOR_CACHE_DIR=/var/tmp/inductor \
  -e HIP_VISIBLE_DEVICES=0,1,2,3,4,5,6,7 \
  -e HSA_OVERRIDE_GFX_VERSION=9.2.6 \
  -e PYTORCH_ROCM_ARCH=gfx926 \
  -e ARG_PYTORCH_ROCM_ARCH=gfx926 \
  -e VLLM_USE_TRITON_FLASH_ATTN=True \
  -e RAY_EXPERIMENTAL_NOSET_HIP_VISIBLE_DEVICES=1 \
  -e RAY_EXPERIMENTAL_NOSET_ROCR_VISIBLE_DEVICES=1 \
  -e VLLM_HOST_IP=192.0.2.1 \
  -e RAY_AUTH_MODE=token \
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
  -e ALLREDUCE_STREAM_WITH_COMPUTE=1 \
  -e VLLM_NUMA_BIND=1 \
  -e VLLM_NO_USAGE_STATS=1 \
  -e VLLM_API_KEY \
  -e RAY_AUTH_TOKEN \
  --entrypoint /bin/bash \
  imgkit/dcu-vllm:FINGERPRINT \
  -c 'source /opt/dtk/env.sh; exec "$@"' dtk sh -c 'd=$(mktemp -d) && printf %s "$IMGKIT_GUARD" >"$d/imgkit_guard.py" && export IMGKIT_GUARD_DIR="$d" PYTHONPATH="$d${PYTHONPATH:+:$PYTHONPATH}" && exec "$@"' guard python3 /opt/imgkit/ray_cluster.py head \
  --address 192.0.2.1 \
  --gpus 8 \
  --cpus 16 \
  --timeout 300 \
  --port 8011 \
  --expect 192.0.2.2 \
  -- python3 -m vllm.entrypoints.openai.api_server \
  --model /models/Qwen3-235B-A22B \
  --served-model-name Qwen3-235B-A22B \
  --middleware=imgkit_guard.Guard \
  --host 127.0.0.1 \
  --port 8010 \
  --tensor-parallel-size 4 \
  --pipeline-parallel-size 3 \
  --dtype float16 \
  --gpu-memory-utilization 0.80 \
  --distributed-executor-backend ray \
  --max-model-len 131072 \
  --tool-call-parser hermes \
  --enable-auto-tool-choice \
  --hf-overrides '{"rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}}'

# On 192.0.2.2 (worker)
docker run --detach --init --name imgkit-k100-qwen3-235b-node1 \
  --label imgkit.recipe=k100-qwen3-235b \
  --label imgkit.node=192.0.2.2 \
  --label 'imgkit.secrets=VLLM_API_KEY RAY_AUTH_TOKEN' \
  --network host \
  --device /dev/kfd \
  --device /dev/dri \
  --group-add video \
  --cap-add SYS_PTRACE \
  --security-opt seccomp=unconfined \
  --ipc host \
  --shm-size 400g \
  --ulimit memlock=-1:-1 \
  --ulimit stack=-1:-1 \
  --user root \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --mount type=bind,source=/srv/models/Qwen/Qwen3-235B-A22B,target=/models/Qwen3-235B-A22B,readonly \
  --mount type=bind,source=/opt/hyhal,target=/opt/hyhal,readonly \
  --mount type=volume,source=imgkit-cache-k100-qwen3-235b-FINGERPRINT,target=/var/tmp \
  -e VLLM_CACHE_ROOT=/var/tmp/vllm \
  -e TRITON_CACHE_DIR=/var/tmp/triton \
  -e TORCHINDUCTOR_CACHE_DIR=/var/tmp/inductor \
  -e HIP_VISIBLE_DEVICES=0,1,2,3 \
  -e HSA_OVERRIDE_GFX_VERSION=9.2.6 \
  -e PYTORCH_ROCM_ARCH=gfx926 \
  -e ARG_PYTORCH_ROCM_ARCH=gfx926 \
  -e VLLM_USE_TRITON_FLASH_ATTN=True \
  -e RAY_EXPERIMENTAL_NOSET_HIP_VISIBLE_DEVICES=1 \
  -e RAY_EXPERIMENTAL_NOSET_ROCR_VISIBLE_DEVICES=1 \
  -e VLLM_HOST_IP=192.0.2.2 \
  -e RAY_AUTH_MODE=token \
  -e ALLREDUCE_STREAM_WITH_COMPUTE=1 \
  -e VLLM_NUMA_BIND=1 \
  -e VLLM_NO_USAGE_STATS=1 \
  -e VLLM_API_KEY \
  -e RAY_AUTH_TOKEN \
  --entrypoint /bin/bash \
  imgkit/dcu-vllm:FINGERPRINT \
  -c 'source /opt/dtk/env.sh; exec "$@"' dtk python3 /opt/imgkit/ray_cluster.py worker \
  --address 192.0.2.2 \
  --gpus 4 \
  --cpus 16 \
  --timeout 300 \
  --head 192.0.2.1:8011
