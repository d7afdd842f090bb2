version: 1
description: PaddlePaddle and PaddleNLP on a CPU, behind imgkit's OpenAI-compatible server
abstract: true
target: cpu

image:
  name: paddle-cpu
  base: python:3.11-slim-bookworm
  steps:
    - apt: [libgomp1]
    - pip: {requirements: requirements.txt, no_deps: true, options: [--no-compile]}
      id: paddlenlp
    - pip:
        packages: [paddlepaddle==3.0.0]
        constraints: requirements.txt
        options: [--no-compile, --no-warn-conflicts]  # conflicts: what excludes.in leaves out
      id: paddle
    - copy: {from: "imgkit://paddle_server", to: /opt/imgkit/paddle_server}
      id: server
    - patch: paddlenlp-read-only
  verify:  # this also compiles the modules that a start needs
    - PYTHONPATH=/opt/imgkit python3 -W ignore -c "import paddle_server.main, paddle_server.weights"
  supports:
    architectures: [LlamaForCausalLM, Qwen2ForCausalLM]

serve:
  server: paddle
  port: 8000
  args:
    dtype: float32  # Paddle has no 16-bit kernels for a CPU
    max-model-len: 4096
    temperature: 0.2
    top-k: 20
    top-p: 0.9
    repetition-penalty: 1.1
