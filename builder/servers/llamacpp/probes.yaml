version: 1
owned_by: llamacpp
guarded: [/completion, /tokenize, /embedding, /infill, /v1/messages]
cannot_generate: logits computation
ranks_first: true
without_pictures: --no-mmproj(?!-offload)|LLAMA_ARG_MMPROJ_AUTO=(0|false|off)
facts:
  version:
    - {path: '/props?model={model}', pattern: '"build_info": ?"([\w.+-]+)"'}
  kv_tokens:
    - {pattern: 'llama_kv_cache: size = .*\( *(\d+) cells, +\d+ layers, +\d+/ *(\d+) seqs'}
    # The slots share one cache, or else each has its own.
    - {pattern: '(?s)(?:kv_unified = .?true| --kv-unified| -kvu).*?n_ctx(?:_slot)? = (\d+)'}
    - {pattern: 'n_ctx_slot = (\d+), kv_unified = .?true'}
    - {pattern: '(?s)n_slots = (\d+).*?n_ctx(?:_slot)? = (\d+)'}
  pictures:
    - {path: '/props?model={model}', pattern: '"vision": ?(true|false)'}
  only_sound:
    - {path: '/props?model={model}', pattern: '"vision": ?false[^}]*"audio": ?(true)'}
  picture_template:
    - {path: '/props?model={model}', pattern: '(vision_start|start_of_image|image_url|\[IMG\]|<\|?image\|?>)'}
fixes:
  garbage: >-
    the model's numbers probably overflow: start it with --flash-attn off, and a cache in bfloat16
    or float32 (--cache-type-k bf16). Then try another GGUF file of the model
  tools: >-
    start it with --jinja and without --skip-chat-parsing. If the GGUF's template is old, give the
    model's own with --chat-template-file
  reasoning: start it with --jinja --reasoning-format deepseek, and without --skip-chat-parsing
  all_reasoning: start it with --reasoning off, or give the model's own --chat-template-file
  json: start it without --skip-chat-parsing, and let any proxy pass `response_format` on
  context: >-
    raise --ctx-size (`serve.context`), which --parallel divides among the slots, but not past the
    model's own length. Raise the limit on a request's size in any proxy before it
  long_input: >-
    an input must fit in one batch: raise --ubatch-size and --batch-size to the context, or lower
    --ctx-size (`serve.context`)
  image: start it with --mmproj and the model's projector file
  embedding: >-
    start it with --embeddings and a --pooling such as mean, or with --reranking for a reranker
  scores: try another --pooling, and a GGUF that is less quantised
  adapter: >-
    name it in `model.adapters`, or start the server with --lora FILE; check that it was trained for
    this model
  key: set LLAMA_API_KEY, or start the server with --api-key-file
