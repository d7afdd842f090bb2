# k100-qwen3-moe, written by `imgkit export`.
# The host needs:
#   the image imgkit/dcu-vllm:FINGERPRINT
#   the weights in /srv/models/Qwen/Qwen3-30B-A3B
#   VLLM_API_KEY in the environment
# The log is rotated. If the engine has a log driver or a limit of its own,
# export again with --set container.log=DRIVER.
services:
  k100-qwen3-moe:
    container_name: imgkit-k100-qwen3-moe
    image: "imgkit/dcu-vllm:FINGERPRINT"
    pull_policy: never
    init: true
    entrypoint:
      - /bin/bash
    command:
      - "-c"
      - "source /opt/dtk/env.sh; exec \"$$@\""
      - dtk
      - sh
      - "-c"
      - ": \"$${VLLM_API_KEY:?other hosts can reach this server}\"; exec \"$$@\""
      - key
      - sh
      - "-c"
      - "d=$$(mktemp -d) && printf %s \"$$IMGKIT_GUARD\" >\"$$d/imgkit_guard.py\" && export IMGKIT_GUARD_DIR=\"$$d\" PYTHONPATH=\"$$d$${PYTHONPATH:+:$$PYTHONPATH}\" && exec \"$$@\""
      - guard
      - python3
      - /opt/imgkit/ray_cluster.py
      - head
      - "--address"
      - "127.0.0.1"
      - "--gpus"
      - "4"
      - "--cpus"
      - "16"
      - "--timeout"
      - "300"
      - "--port"
      - "8011"
      - "--"
      - python3
      - "-m"
      - vllm.entrypoints.openai.api_server
      - "--model"
      - /models/Qwen3-30B-A3B
      - "--served-model-name"
      - Qwen3-30B-A3B
      - "--middleware=imgkit_guard.Guard"
      - "--host"
      - "0.0.0.0"
      - "--port"
      - "8010"
      - "--tensor-parallel-size"
      - "4"
      - "--dtype"
      - float16
      - "--gpu-memory-utilization"
      - "0.80"
      - "--distributed-executor-backend"
      - ray
      - "--max-model-len"
      - "131072"
      - "--tool-call-parser"
      - hermes
      - "--enable-auto-tool-choice"
      - "--hf-overrides"
      - "{\"rope_scaling\": {\"rope_type\": \"yarn\", \"factor\": 4.0, \"original_max_position_embeddings\": 32768}}"
    environment:
      VLLM_CACHE_ROOT: /var/tmp/vllm
      TRITON_CACHE_DIR: /var/tmp/triton
      TORCHINDUCTOR_CACHE_DIR: /var/tmp/inductor
      HIP_VISIBLE_DEVICES: "0,1,2,3"
      HSA_OVERRIDE_GFX_VERSION: "9.2.6"
      PYTORCH_ROCM_ARCH: gfx926
      ARG_PYTORCH_ROCM_ARCH: gfx926
      VLLM_USE_TRITON_FLASH_ATTN: "True"
      RAY_EXPERIMENTAL_NOSET_HIP_VISIBLE_DEVICES: "1"
      RAY_EXPERIMENTAL_NOSET_ROCR_VISIBLE_DEVICES: "1"
      VLLM_HOST_IP: "127.0.0.1"
      IMGKIT_GUARD: "import hmac, os, starlette.responses\nkeys = [key for name in [\"VLLM_API_KEY\"] if (key := os.environb.get(name.encode()))]\nclass Guard:\n    def __init__(self, app): self.app = app\n    async def __call__(self, scope, receive, send):\n        sent, root = dict(scope.get(\"headers\", ())), scope.get(\"root_path\", \"\")\n        passes = not keys or scope[\"type\"] == \"lifespan\"\n        passes |= any(scope.get(\"path\") in (path, root + path) for path in [\"/health\", \"/metrics\"])\n        passes |= scope.get(\"method\") == \"OPTIONS\" and {b\"origin\", b\"access-control-request-method\"} <= set(sent)\n        passes |= any(hmac.compare_digest(sent.get(b\"authorization\", b\"\")[7:], key) for key in keys)\n        refusal = starlette.responses.JSONResponse({\"error\": \"Unauthorized\"}, 401)\n        await (self.app if passes else refusal)(scope, receive, send)"
      ALLREDUCE_STREAM_WITH_COMPUTE: "1"
      VLLM_NUMA_BIND: "1"
      VLLM_NO_USAGE_STATS: "1"
      VLLM_API_KEY: "${VLLM_API_KEY:?export it first}"
    labels:
      imgkit.recipe: k100-qwen3-moe
      imgkit.url: "http://0.0.0.0:8010"
      imgkit.model: Qwen3-30B-A3B
      imgkit.secrets: VLLM_API_KEY
    network_mode: bridge
    ports:
      - "0.0.0.0:8010:8010"
    volumes:
      - type: bind
        source: /srv/models/Qwen/Qwen3-30B-A3B
        target: /models/Qwen3-30B-A3B
        read_only: true
        bind:
          create_host_path: false
      - type: bind
        source: /opt/hyhal
        target: /opt/hyhal
        read_only: true
        bind:
          create_host_path: false
      - type: volume
        source: imgkit-cache-k100-qwen3-moe-FINGERPRINT
        target: /var/tmp
    devices:
      - "/dev/kfd:/dev/kfd"
      - "/dev/dri:/dev/dri"
    group_add:
      - video
    cap_add:
      - SYS_PTRACE
    security_opt:
      - "seccomp=unconfined"
    ipc: host
    shm_size: "400g"
    ulimits:
      memlock:
        soft: -1
        hard: -1
      stack:
        soft: -1
        hard: -1
    user: root
    logging:
      options:
        max-size: "50m"
        max-file: "5"
volumes:
  imgkit-cache-k100-qwen3-moe-FINGERPRINT:
    name: imgkit-cache-k100-qwen3-moe-FINGERPRINT
