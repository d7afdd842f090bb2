version: 1
owned_by: vllm
guarded: [/invocations, /tokenize, /detokenize, /pooling, /score, /rerank]
without_pictures: >-
  --language[-_]model[-_]only|--limit[-_]mm[-_]per[-_]prompt.{0,60}?image\W{1,4}0\b
facts:
  version:
    - {path: /version, pattern: '"version": ?"([\w.+-]+)"'}
  kv_tokens:
    - {path: /metrics, pattern: 'vllm:cache_config_info\{.*\bkv_cache_size_tokens="(\d+)"'}
    - {pattern: 'KV cache size: ([\d,]+) tokens'}
    # Older releases state only their blocks, which is too much for a model with mixed layers.
    - path: /metrics
      pattern: 'vllm:cache_config_info(?=.*[{,]block_size="(\d+)").*[{,]num_gpu_blocks="(\d+)"'
fixes:
  garbage: >-
    the model's numbers probably overflow: start it with --dtype bfloat16, or float32 on a card that
    lacks it. Then try without --kv-cache-dtype, and with weights that are not quantised
  tools: start it with --enable-auto-tool-choice --tool-call-parser {tools_parser}
  reasoning: start it with --reasoning-parser {reasoning_parser}
  json: >-
    try another --structured-outputs-config.backend, such as xgrammar or guidance, and let any
    proxy pass `response_format` on
  context: >-
    raise --max-model-len (`serve.context`), and the limit on a request's size in any proxy before it
  long_input: raise --max-num-batched-tokens, or lower --max-model-len (`serve.context`)
  image: >-
    remove --language-model-only, raise --limit-mm-per-prompt, and check that the model's
    preprocessor_config.json is there
  embedding: start it with --runner pooling
  scores: start it with --dtype bfloat16 or --dtype float32, and check its --pooler-config
  adapter: >-
    name it in `model.adapters`, or start the server with --enable-lora --lora-modules NAME=FOLDER;
    check that it was trained for this model
  key: >-
    set VLLM_API_KEY. By itself it guards little more than /v1, so start the server with
    `imgkit run`, which guards the other routes too
