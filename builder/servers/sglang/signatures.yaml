version: 1
marks:
  sglang:
    - sglang/srt/
    - sglang.launch_server
    - server_args=ServerArgs(
ready:
  - The server is fired up and ready to roll
progress:
  - Init torch distributed ends
  - Load weight begin
  - Load weight end
  - Capture cuda graph begin
  - Capture cuda graph end
starting:
  - server_args=ServerArgs(
  - Load weight begin
serving:
  - Prefill batch
  - Decode batch
  - in event_loop_
wrappers:
  - scheduler died during initialization
  - EOFError
  - Initialization failed. Please see
ignore:
  - Ignore import error

signatures:
  - kind: kv-cache-too-small
    match:
      - text: Not enough memory. Please try to increase --mem-fraction-static
        source: sglang 0.3.6 to 1.0.1, srt/model_executor/pool_configurator.py
      - text: leave no GPU memory for the KV cache
        source: sglang 1.0.1, srt/mem_cache/kv_cache_configurator.py
    figures: mem-fraction-static above (?P<share>[\d.]*\d)
    cause: >-
      The weights fill the share of the device that SGLang may use, and leave none for the KV cache.
    fix: >-
      Raise the share with `--set serve.args.mem-fraction-static=0.9`, or split the model with a
      higher serve.tensor_parallel.
    better_fixes:
      - fix: >-
          Raise serve.args.mem-fraction-static above {share}, or split the model with a higher
          serve.tensor_parallel.

  - kind: kv-cache-too-small
    match:
      - text: out of memory. Try to lower your batch size
        source: sglang 0.3.6 to 1.0.1, srt/mem_cache/allocation.py
    cause: The requests in progress filled the KV cache.
    fix: Lower serve.args.max-running-requests, or raise serve.args.mem-fraction-static.

  - kind: device-oom
    role: warning
    match:
      - text: The memory capacity is unbalanced
        source: sglang 0.3.6 to 1.0.1, srt/distributed/bootstrap.py
    cause: Another process holds memory on some of the devices.
    fix: Stop it (`imgkit ps` lists ours), or pick free devices with `--devices`.

  - kind: start-slow
    role: step
    match:
      - text: Capture cuda graph begin
        source: sglang 0.3.6 to 0.4.6.post5, srt/model_executor/model_runner.py
    cause: SGLang was still capturing graphs.
    fix: Raise serve.start_timeout, or skip that with `--set serve.args.disable-cuda-graph=true`.

  # After the start

  - kind: wrong-tool-parser
    role: request
    match:
      - text: Tool call parsing error
        source: sglang 1.0.1, srt/entrypoints/openai/serving_chat.py
      - text: Error in detect_and_parse
        source: sglang 1.0.1, srt/function_call/
      - text: Error in parse_streaming_increment
        source: sglang 1.0.1, srt/function_call/base_format_detector.py
    cause: The tool parser could not read the model's call, so it is probably for another family.
    fix: >-
      Give --tool-call-parser (serve.args.tool-call-parser) the model's own, which `imgkit check`
      names. If only a few calls fail, the request's max_tokens may have cut them short.

  - kind: image-input-refused
    role: request
    match:
      - text: Model only supports text input
        source: sglang 1.0.1, srt/entrypoints/openai/serving_chat.py
      - text: This model does not support image inputs
        source: sglang 1.0.1, srt/entrypoints/cohere/serving_embedding.py
    cause: The request holds a picture or other media, and the server takes only text.
    fix: >-
      Serve a model that takes such input. If this one does, use `--set
      serve.args.enable-multimodal=true`.

  - kind: request-exceeds-context
    role: request
    match:
      - text: exceeds the maximum allowed length
        with: Input length
        source: sglang 1.0.1, srt/managers/utils.py
      - text: is longer than the model
        with: The input \(\d+ tokens\)
        unless: Truncating
        source: sglang 0.5.19, srt/managers/tokenizer_manager.py
      - text: max_completion_tokens is too large
        source: sglang 1.0.1, srt/entrypoints/openai/serving_chat.py
    cause: The request is longer than the server's context, or than its KV cache can hold.
    fix: >-
      Send less, or raise serve.context (--context-length). If the context is long enough, the cache
      is not, so raise serve.args.mem-fraction-static. `imgkit check` says what fits.

  - kind: wrong-task
    role: request
    match:
      - text: does not appear to be an embedding model
        source: sglang 1.0.1, srt/managers/tokenizer_manager.py
    cause: The request asks for embeddings, and the server was started to generate text.
    fix: Serve an embedding model, with `--set serve.args.is-embedding=true`.

  - kind: engine-died
    role: crash
    match:
      - text: Scheduler hit an exception
        source: sglang 1.0.1, srt/managers/scheduler.py
      - text: watchdog timeout (
        unless: soft=True
        source: sglang 1.0.1, srt/utils/watchdog.py
    cause: SGLang's scheduler died or hung after the start, which ends the server.
    fix: >-
      Look for an earlier error in the server's whole log, as `imgkit diagnose RECIPE` does. If none
      explains it, leave more memory free with a lower serve.args.mem-fraction-static or
      serve.args.chunked-prefill-size.
