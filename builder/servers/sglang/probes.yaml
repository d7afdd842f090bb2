version: 1
owned_by: sglang
guarded: [/generate, /encode, /invocations, /v1/tokenize]
without_pictures: --language(-model)?-only
adapter_name: '{model}:{name}'
has_one_purpose: true
facts:
  version:
    - {path: /server_info, pattern: '"version": ?"([\w.+-]+)"'}
    - {path: /get_server_info, pattern: '"version": ?"([\w.+-]+)"'}
  kv_tokens:
    - {path: /server_info, pattern: '"max_total_num_tokens": ?(\d+)'}
    - {path: /get_server_info, pattern: '"max_total_num_tokens": ?(\d+)'}
    - {pattern: 'max_total_num_tokens=(\d+)'}
  pictures:
    - {path: /model_info, pattern: '"has_image_understanding": ?(true|false)'}
fixes:
  garbage: >-
    the model's numbers probably overflow: start it with --dtype bfloat16, or float32 on a card that
    lacks it. Then try without --kv-cache-dtype, and with weights that are not quantised
  tools: start it with --tool-call-parser {tools_parser}
  reasoning: start it with --reasoning-parser {reasoning_parser}
  json: start it with --grammar-backend xgrammar, and let any proxy pass `response_format` on
  context: >-
    a request must fit in the cache too: raise --mem-fraction-static, or lower --context-length
    (`serve.context`). Raise the limit on a request's size in any proxy before it
  long_input: raise --mem-fraction-static, or lower --context-length (`serve.context`)
  image: start it with --enable-multimodal
  embedding: start it with --is-embedding
  scores: start it with --dtype bfloat16 or --dtype float32
  adapter: >-
    name it in `model.adapters`, or start the server with --enable-lora --lora-paths NAME=FOLDER;
    check that it was trained for this model
  key: set SGLANG_API_KEY for `imgkit run`, or start the server with --api-key
