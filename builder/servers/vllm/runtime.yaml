# From the sources of vLLM 0.27.1 and 0.35.0. builder/servers/runtime.py explains the keys.
version: 1
tls:
  needs: [[ssl-certfile]]  # that file may hold the key too
  client_certificate: {ssl-cert-reqs: "2"}
first_phase: imports
milestones:
  - {line: 'Starting to load model|Loading model from scratch', begins: loading weights}
  - {line: 'Model loading took|Loading model weights took', ends: loading weights, begins: warm-up}
  - {line: 'Starting torch\.compile', begins: compiling}
  - line: 'Using cache directory: .* torch\.compile|Dynamo bytecode transform time'
    ends: compiling
    begins: compiling
  - line: 'torch\.compile (took|takes)|Directly load AOT compilation'
    ends: compiling
    begins: warm-up
  - {line: 'DeepGEMM warmup: +100%', ends: compiling, begins: warm-up}
  - {line: 'DeepGEMM warmup:', begins: compiling}
  - {line: 'Capturing (CUDA graph|cudagraph)|Profiling CUDA graph memory', begins: capturing graphs}
  - line: 'Graph capturing finished|Estimated CUDA graph memory'
    ends: capturing graphs
    begins: warm-up
  - {line: 'Available KV cache memory', begins: warm-up}
  - {line: 'Application startup complete', begins: first token}
# While a long prompt is read in chunks, only the cache's use grows.
counters:
  path: /metrics
  pattern: '(?m)^vllm:(?:(?:generation|prompt)_tokens_total|(?:kv|gpu)_cache_usage_perc)\b.*'
