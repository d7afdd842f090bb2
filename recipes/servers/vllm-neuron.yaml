version: 1
description: vLLM on AWS Inferentia2 and Trainium, from the published image
abstract: true
target: neuron

image:
  base: public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.13.0-neuronx-py312-sdk2.28.0-ubuntu24.04
  as_is: true

serve:
  server: vllm
  start_timeout: 2400  # the first start compiles the model
  args:
    max-num-seqs: 8
    block-size: false  # this vLLM works it out
    no-enable-prefix-caching: true  # it would need a block size

container:
  shm_size: 50gb
  cap_add: [SYS_ADMIN, IPC_LOCK]  # as AWS starts this image
  healthcheck: false  # the image's own polls port 8080
  env:
    NEURON_COMPILED_ARTIFACTS: /var/tmp/neuron-artifacts  # the weights' folder is read-only
    NEURON_SKIP_EFA_AFFINITY: 1  # most instances have no EFA
