version: 1
description: SmolLM2-135M on any CPU, with Byzer-LLM's transformers backend
extends: byzer
proof: served
target: cpu

image:
  name: byzer-cpu
  steps:
    torch:  # pip prefers this index's CPU build; PyPI's brings gigabytes of CUDA
      pip: {options: [--extra-index-url=https://download.pytorch.org/whl/cpu]}
  steps+:
    - copy: {from: "imgkit://ray_cluster.py", to: /opt/imgkit/ray_cluster.py}

model:
  source: hf://HuggingFaceTB/SmolLM2-135M-Instruct
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 30
    hidden_size: 576
    intermediate_size: 1536
    num_attention_heads: 9
    num_key_value_heads: 3
    vocab_size: 49152
    max_position_embeddings: 8192
    tie_word_embeddings: true
    torch_dtype: bfloat16

serve:
  args: {backend: transformers}

container:
  shm_size: 2gb  # Ray's object store
