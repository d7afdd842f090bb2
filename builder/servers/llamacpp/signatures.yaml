version: 1
marks:
  llamacpp:
    - llama_model_load
    - llama_kv_cache
    - ggml_backend_
    - ggml_cuda_
    - 'load_tensors:'
    - 'update_slots:'
    - '"system_fingerprint":"b'
ready:
  - server is listening on
starting:
  - 'load_model: loading model'
serving:
  - 'launch_slot_:'
  - 'update_slots: id'
wrappers:
  - exiting due to model loading error

signatures:
  - kind: device-oom
    role: symptom
    match:
      - text: failed to allocate buffer for kv cache
        source: llama.cpp b9222, libllama.so.0.0.1
      - text: failed to allocate compute
        with: compute (\w+ )?buffers
        source: llama.cpp b9222, libllama.so.0.0.1
      - text: unable to allocate backend buffer
        source: github.com/ggml-org/llama.cpp/issues/7366
    cause: The model and its context do not fit in memory.
    fix: Lower serve.context, or keep some layers on the CPU with a lower serve.args.n-gpu-layers.

  # After the start

  - kind: tools-not-enabled
    role: request
    match:
      - text: param requires --jinja flag
        source: llama.cpp b9222, llama-server
    cause: The request offers tools, which llama.cpp takes only with the model's own chat template.
    fix: Start it with --jinja, as `--set serve.args.jinja=true` does, and without --no-jinja.

  - kind: wrong-tool-parser
    role: request
    match:
      - text: Failed to parse input at pos
        source: llama.cpp b9222, libllama-common.so
    cause: llama.cpp could not read the model's answer in the format that its chat template implies.
    fix: >-
      It has no --tool-call-parser, and goes by the template. Use a newer GGUF file or image, or give
      the model's own template with serve.args.chat-template-file.

  - kind: image-input-refused
    role: request
    match:
      - text: you may need to provide the mmproj
        source: llama.cpp b9222, llama-server
      - text: image input is not supported
        source: llama.cpp b9222, llama-server
      - text: but model does not support multimodal requests
        source: llama.cpp b9222, llama-server
    cause: llama.cpp was started without a projector, so it takes only text.
    fix: >-
      Give it the model's mmproj file with --mmproj (serve.args.mmproj). A model that has no such
      file cannot take pictures or audio.

  - kind: request-exceeds-context
    role: request
    match:
      - text: exceeds the available context size
        source: llama.cpp b9222, llama-server; github.com/ggml-org/llama.cpp/pull/15780
      - text: is larger than the max context size
        source: llama.cpp b9222, llama-server
      - text: Context size has been exceeded
        source: llama.cpp b9222, llama-server
    figures: (?:context size \(|n_ctx_slot = |n_ctx\W+)(?P<limit>\d+)
    cause: The request is longer than the context of its slot.
    fix: &longer_slot >-
      Send less, or raise serve.context (--ctx-size). The slots share that context, so a lower
      serve.args.parallel gives each one more.
    better_fixes:
      - cause: The request is longer than the {limit} tokens of its slot.
        fix: *longer_slot

  - kind: request-exceeds-context
    role: request
    match:
      - text: increase the physical batch size
        source: llama.cpp b9222, llama-server
    cause: An input to embed must fit in one batch, and this one is longer.
    fix: Send less, or raise serve.args.ubatch-size and serve.args.batch-size to serve.context.

  - kind: wrong-task
    role: request
    match:
      - text: This server does not support embeddings
        source: llama.cpp b9222, llama-server
      - text: is not OAI compatible. Please use a different pooling
        source: llama.cpp b9222, llama-server
    cause: The request asks for embeddings, and the server was not started for them.
    fix: >-
      Serve an embedding model, with `--set serve.args.embeddings=true`. If its file names no pooling,
      also set serve.args.pooling.
