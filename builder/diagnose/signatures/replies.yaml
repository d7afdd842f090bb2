# Replies with status 200 that an application cannot use: as JSON, as Python prints the openai
# client's objects, or as the bare text. A chat template and a prompt hold the same tags.
version: 1
signatures:
  - kind: wrong-tool-parser
    role: request
    match:
      - text: <tool_call>
        with: &call_in_content >-
          \bcontent["']?[:=] ?(["'])(?:(?!\1)[^\\]|\\.)*?(<(\w+:)?tool_call>|<function=|\[TOOL_CALLS]|<\|python_tag|tool.calls.(section.)?begin)
        unless: &not_a_reply '\{%|\{\{|\bmessages\W{1,4}\[|\bprompt["'']?[:=]|example_format'
        source: vllm 0.35.0, tool_parsers/hermes_tool_parser.py
      - {text: ':tool_call>', with: *call_in_content, unless: *not_a_reply, source: "vllm 0.35.0, MiniMax's parser"}
      - {text: <function=, with: *call_in_content, unless: *not_a_reply, source: "vllm 0.35.0, Qwen3-Coder's parser"}
      - {text: '[TOOL_CALLS]', with: *call_in_content, unless: *not_a_reply, source: "vllm 0.35.0, Mistral's parser"}
      - {text: <|python_tag|>, with: *call_in_content, unless: *not_a_reply, source: "vllm 0.35.0, Llama's parser"}
      - {text: tool▁calls▁begin, with: *call_in_content, unless: *not_a_reply, source: "vllm 0.35.0, DeepSeek's parser"}
      - {text: tool_calls_section_begin, with: *call_in_content, unless: *not_a_reply, source: "vllm 0.35.0, Kimi's parser"}
    cause: A tool call arrived as text in the answer. The server has no tool parser, or the wrong one.
    fix: >-
      Give --tool-call-parser (serve.args.tool-call-parser) the model's own, which `imgkit check`
      names. vLLM also needs --enable-auto-tool-choice.
    better_fixes:
      - when: llamacpp
        fix: >-
          llama.cpp has no --tool-call-parser, and goes by the chat template. Start it with --jinja,
          and give the model's own template with serve.args.chat-template-file if the file's is old.

  - kind: reasoning-in-content
    role: request
    match:
      - text: think>
        with: &thought_in_content >-
          \bcontent["']?[:=] ?(["'])(?:(?!\1)[^\\]|\\.)*?(</?(\w+:)?think>|\\u003c/?think|\[/?THINK]|<\|channel\|?>(analysis|thought))
        unless: *not_a_reply
        source: vllm 0.35.0, reasoning/deepseek_r1_reasoning_parser.py
      - {text: 'think\u003e', with: *thought_in_content, unless: *not_a_reply, source: "the same, with < and > escaped"}
      - {text: 'THINK]', with: *thought_in_content, unless: *not_a_reply, source: "vllm 0.35.0, Mistral's parser"}
      - {text: <|channel, with: *thought_in_content, unless: *not_a_reply, source: "vllm 0.35.0, the parsers of gpt-oss and Gemma 4"}
      - text: </think>\n  # so far into a reply that its key is out of sight
        unless: '\{%|\{\{|\bprompt\b|<\||<｜|\b(reasoning\w*|content)["'']?[:=].*</think>'
        source: vllm 0.35.0, reasoning/deepseek_r1_reasoning_parser.py
      - text: </think>
        with: ^\s*</think>|^<think>.*</think>
        unless_near: '\{%|\{\{|<\||<｜|example_format'
        source: vllm 0.35.0, reasoning/deepseek_r1_reasoning_parser.py
    cause: The model's reasoning arrived inside its answer, since no parser took it out.
    fix: >-
      Start the server with the model's --reasoning-parser (serve.args.reasoning-parser), such as
      qwen3 for Qwen3. `imgkit check` names it.
    better_fixes:
      - when: llamacpp
        fix: >-
          llama.cpp has no --reasoning-parser. Start it with --jinja, and use `--set
          serve.args.reasoning-format=deepseek`.

  - kind: garbage-output
    role: request
    match:
      - text: <pad><pad><pad>
        unless: *not_a_reply
        source: github.com/vllm-project/vllm/issues/18733
      - {text: <unk><unk><unk>, unless: *not_a_reply, source: "token 0 of Llama 2's vocabulary"}
      - text: '!!!!'
        with: \b(content|text)["']?[:=] ?["'](\s*!{4,}["']|[^"']*!{16})
        unless: *not_a_reply
        source: token 0 of Qwen's and Llama 3's vocabularies
      - text: '!!!!'
        unless_near: '[a-z]{3}'  # a banner in a log has words around it
        source: token 0 of Qwen's and Llama 3's vocabularies
      - text: '"content":"!"'
        near: (?s)("content":"!".*?){5}
        source: token 0 of Qwen's and Llama 3's vocabularies, streamed
      - text: probability tensor contains either
        source: torch 2.13.0, libtorch_cpu.so
      - text: Out of range float values are not JSON compliant
        source: CPython 3.11, json/encoder.py
      - {text: is up but generates garbage, source: "imgkit, builder/client/garbage.py"}
      - text: NaN happened
        source: sglang 1.0.1, srt/managers/req.py
    cause: >-
      The model's numbers have overflowed, so it repeats one token or gives none. Usually it runs in
      float16 and was made for bfloat16.
    fix: >-
      Use `--set serve.args.dtype=bfloat16`, or float32 on a card that has no bfloat16. If it runs so
      already, try without serve.args.kv-cache-dtype, and then with weights that are not quantised.
    better_fixes:
      - when: llamacpp
        fix: >-
          Try `--set serve.args.flash-attn=off`, and a cache in bfloat16 or float32 (bf16 or f32 for
          serve.args.cache-type-k). If that does not help, use another GGUF file of the model.
