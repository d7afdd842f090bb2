version: 1
description: DeepSeek-R1-Distill-Qwen-7B on inf2.8xlarge, with AWS's own vLLM 0.13 image
proof: rendered
target: neuron
hardware: {profile: inf2.8xlarge}

image:
  name: neuron-vllm-nxd
  # SDK 2.28 is the last in which NxD Inference supports Inferentia2.
  base: public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.13.0-neuronx-py312-sdk2.28.0-ubuntu24.04

model:
  source: hf://deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
  shape:
    architectures: [Qwen2ForCausalLM]
    num_hidden_layers: 28
    hidden_size: 3584
    intermediate_size: 18944
    num_attention_heads: 28
    num_key_value_heads: 4
    vocab_size: 152064
    max_position_embeddings: 131072
    tie_word_embeddings: false
    torch_dtype: bfloat16

serve:
  server: vllm
  port: 8000
  tensor_parallel: 2
  start_timeout: 2400
  args:
    max-num-seqs: 8
    max-model-len: 4096
    block-size: false  # this vLLM works it out
    no-enable-prefix-caching: true  # it would need a block size
    reasoning-parser: deepseek_r1

container:
  shm_size: 50gb
  cap_add: [SYS_ADMIN, IPC_LOCK]  # as AWS starts this image
  healthcheck: false  # the image's own polls port 8080
  env:
    # By default this goes beside the weights, which are read-only. It is not kept between
    # containers, because vLLM would load it even after the model or a setting changed.
    NEURON_COMPILED_ARTIFACTS: /var/tmp/neuron-artifacts
    NEURON_SKIP_EFA_AFFINITY: 1  # Inf2 instances have no EFA
