# What a log says when things go well.
version: 1

ready:
  - Application startup complete
  - Uvicorn running on
  - Starting vLLM API server
  - Starting vLLM server on
  - Successfully tagged

progress:
  - Starting to load model
  - Using model weights format
  - Loading safetensors checkpoint shards
  - Loading pt checkpoint shards
  - Loading checkpoint shards
  - Loading model weights took
  - Loading weights took
  - Model loading took
  - Memory profiling takes
  - "GPU blocks:"
  - "CPU blocks:"
  - "KV cache size:"
  - Capturing cudagraphs
  - Capturing CUDA graph
  - Graph capturing finished
  - init engine (profile
  - Init COMPLETE
  - Compiler status PASS
  - Using a cached neff
  - Ray runtime started
  - Connected to Ray cluster
  - Successfully installed
  - Avg prompt throughput
  - /completions HTTP/1.1" 200

starting:
  - Starting to load model
  - Loading safetensors checkpoint shards
  - Loading checkpoint shards

# An access log's requests, and what a client is answered.
serving:
  - POST /v1/
  - POST /generate
  - 'Error code: 5'
  - '{"error":'
  - '{"object":"error"'

# Lines that quote an error without being one.
ignore:
  - 'Received request .{0,120}prompt'
  - '\braise \w+\('
  - 'Step \d+/\d+ : |#\d+ \[[^\]]*\d+/\d+\] RUN '
  - 'Failed to import from vllm\.'
