version: 1
description: PaddlePaddle and PaddleNLP on NVIDIA cards, behind imgkit's OpenAI-compatible server
extends: paddle-cpu
abstract: true
target: cuda
hardware: {devices: 1}

image:
  name: paddle-gpu
  steps:
    paddlenlp:  # `verify` cannot compile them here
      pip: {options: []}
    paddle:  # the wheel brings CUDA's libraries, so the base needs none
      pip:
        packages: [paddlepaddle-gpu==3.0.0rc1]
        options: [--no-warn-conflicts]
        index_url: https://www.paddlepaddle.org.cn/packages/stable/cu123/
  verify:  # importing this Paddle needs the driver
    - python3 -m pip show --quiet paddlepaddle-gpu
    - PYTHONPATH=/opt/imgkit python3 -c "import paddle_server.main"
  supports: {cuda: "12.3"}

serve:
  args:
    dtype: float16
    max-model-len: null  # the model's own, as in the guide; a shorter one saves memory
