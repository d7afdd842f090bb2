version: 1
description: Byzer-LLM on a Ray cluster of one node
abstract: true
target: cuda

image:
  base: python:3.11-slim-bookworm
  steps:
    - pip: {packages: [torch==2.5.1], no_deps: true}  # the next step adds what it needs
      id: torch
    - pip:
        packages: [byzerllm, "ray[default]", pyjava, fastapi, uvicorn, pandas, pyarrow,
                   prompt-toolkit, rich, tabulate, transformers, accelerate, sentence-transformers]
        constraints: constraints.txt
        options: [--no-compile]  # `verify` compiles the modules that are used
      id: byzer
    - copy: {from: "imgkit://byzer_server", to: /opt/imgkit/byzer_server}
      id: server
  verify:  # without the variable, importing Byzer's backends starts a Ray cluster
    - PYTHONPATH=/opt/imgkit RAY_ENABLE_AUTO_CONNECT=0
      python3 -c "import byzer_server.api, byzerllm.auto, sentence_transformers"

serve:
  server: byzer
  port: 8000
  args:
    max-model-len: 2048

container:
  env:
    # Only prompts and answers pass through Ray's store, which would claim 30% of the memory.
    RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES: 1000000000
