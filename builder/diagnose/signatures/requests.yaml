# Requests that a running server refuses, in words that several servers share.
version: 1
signatures:
  - kind: request-exceeds-context
    role: request
    match:
      - text: s maximum context length is
        with: length is \d+ tokens
        source: vllm 0.35.0, renderers/params.py; sglang 1.0.1, srt/managers/utils.py
      - text: longer than the maximum model length
        source: vllm 0.35.0, v1/engine/input_processor.py
      - text: Please request fewer output tokens
        source: vllm 0.35.0, renderers/params.py
    figures: (?:context length is|model length of|max_model_len=(?:max_total_tokens=)?) ?(?P<limit>\d+)
    cause: The prompt and the answer that it asks for are longer than the server's context.
    fix: &longer_context >-
      Send less, ask for a lower max_tokens, or raise serve.context (vLLM's --max-model-len, SGLang's
      --context-length). `imgkit check` says what fits.
    better_fixes:
      - cause: The prompt and the answer that it asks for are longer than the context of {limit} tokens.
        fix: *longer_context

  - kind: no-chat-template
    role: request
    match:
      - text: default chat template is no longer allowed
        source: vllm 0.35.0, renderers/hf.py
      - text: ChatTemplateResolutionError
        unless: \b(import|except|class)\s
        source: vllm 0.35.0, renderers/hf.py
      - text: chat_template is not set
        source: transformers 4.57.6, tokenization_utils_base.py
    cause: The model has no chat template. It is probably a base model, which was not tuned to chat.
    fix: >-
      Serve its instruct version, or give a template with --chat-template (serve.args.chat-template).
      A base model also answers at /v1/completions.

  - kind: wrong-task
    role: request
    match:
      - text: The model does not support
        with: does not support (?P<api>[\w ()]{1,40}) API
        source: vllm 0.35.0, entrypoints/pooling/embed/api_router.py
    cause: The model that is served is not one for the {api} API.
    fix: Send the request to a server whose model does that task. Each server does one.

  - kind: wrong-model-name
    role: request
    match:
      - text: '` does not exist'
        with: The model `(?P<model>[^`]{1,200})` does not exist
        source: vllm 0.35.0, entrypoints/serve/engine/serving.py
    cause: The request names the model {model}, which the server does not know by that name.
    fix: Send the name that `imgkit ps` or /v1/models shows, or give it this one with serve.name.

  - kind: wrong-api-key
    role: request
    match:
      - text: Unauthorized
        with: '["'']error["'']: ?["'']Unauthorized["'']'
        source: vllm 0.35.0, entrypoints/serve/middleware/authenticate.py
      - text: Invalid API Key
        with: '["'']message["'']: ?["'']Invalid API Key'
        source: llama.cpp b9222, llama-server
    cause: The request has no API key, or not the one with which the server was started.
    fix: 'Send the server''s key in the header "Authorization: Bearer KEY".'
