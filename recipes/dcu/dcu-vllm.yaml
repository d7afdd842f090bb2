version: 1
description: Hygon's vLLM 0.7.2 image, with Qwen3
abstract: true
target: dcu

image:
  name: dcu-vllm
  base: image.sourcefind.cn:5000/dcu/admin/base/custom:vllm0.7.2-ubuntu22.04-dtk25.04-rc6-das1.4-py3.10-20250227
  keep: [torch, triton, vllm]
  steps:
    - id: transformers  # Qwen3 needs 4.51, and 5.x breaks vLLM 0.7.2
      pip:
        packages:
          - transformers==4.51.3
          - tokenizers==0.21.1
          - huggingface-hub==0.30.2
          - safetensors==0.5.3
        no_deps: true
    - {id: triton, patch: triton-gfx906}
    - {id: qwen3, patch: vllm-qwen3}
  verify:  # without torch, which needs the host's driver
    - USE_TORCH=0 python3 -c "from transformers import Qwen3Config, Qwen3MoeConfig"

serve:
  server: vllm
  port: 8010
  ray: {port: 8011, cpus: 16}
  args:
    dtype: float16  # the K100 has no bfloat16
    gpu-memory-utilization: 0.80
    trust-remote-code: true

container:
  user: root
  shm_size: 400gb
  env:
    ALLREDUCE_STREAM_WITH_COMPUTE: 1
    VLLM_NUMA_BIND: 1
    VLLM_NO_USAGE_STATS: 1
