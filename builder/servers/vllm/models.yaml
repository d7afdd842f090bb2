# What vLLM needs for each model, from its sources and its recipes. The formats are those of
# builder/model/formats.yaml, and flags.json says which releases have each parser.
version: 1
own_images: ^(docker\.io/)?vllm/
own_code_flag: trust-remote-code

parsers:
  tools:
    flag: tool-call-parser
    plugin_flag: tool-parser-plugin
    needed_by: enable-auto-tool-choice
    names:
      apertus: [apertus]
      beam: [beam]
      deepseek-v3: [deepseek_v3]
      deepseek-v3.1: [deepseek_v31]
      deepseek-v3.2: [deepseek_v32]
      deepseek-v4: [deepseek_v4]
      deepseek-v4.1: [deepseek_v41]
      dots: [dots]
      ergo: [ergo]
      flint: [glm47]
      gemma4: [gemma4]
      glm4.5: [glm45, glm47]
      glm4.7: [glm47]
      granite3: [granite]
      granite4: [granite4, hermes]
      granite4.2: [granite_toolcall_parser, qwen3_coder]
      harmony: [openai]
      hermes: [hermes]
      hunyuan-a13b: [hunyuan_a13b]
      hunyuan3: [hy_v3]
      hunyuan4: [hy_v4]
      inkling: [inkling]
      inkling2: [inkling]
      internlm: [internlm]
      k2-horizon: [k2_horizon]
      kimi-k2: [kimi_k2]
      kimi-k3: [kimi_k3]
      lfm2: [lfm2]
      ling3: [ling3]
      llama3: [llama3_json, llama4_json]
      llama4: [llama4_json, llama3_json]
      mimo: [mimo, qwen3_xml, qwen3_coder]
      minicpm5: [minicpm5]
      minimax-m2: [minimax_m2]
      minimax-m3: [minimax_m3]
      mistral: [mistral]
      muse-glimmer: [muse_glimmer]
      muse-spark: [muse]
      olmo3: [olmo3]
      poolside: [poolside_v1]
      qwen-xml: [qwen3_coder, qwen3_xml]
      qwen4: [qwen4]
      ripple: [ripple]
      seed: [seed_oss]
      step3.5: [step3p5]
      step5: [step5]
      zaya: [zaya]
  reasoning:
    flag: reasoning-parser
    plugin_flag: reasoning-parser-plugin
    since: "0.8"  # before, it refused tool calls beside reasoning
    names:
      beam: [beam]
      deepseek-v3: [deepseek_v3]
      deepseek-v4: [deepseek_v4]
      deepseek-v4.1: [deepseek_v41]
      ergo: [ergo]
      flint: [glm47]
      gemma4: [gemma4]
      glm4.5: [glm45]
      glm4.7: [glm47, glm45]
      granite4.2: [granite_thinking_parser]
      harmony: []
      hunyuan-a13b: [hunyuan_a13b]
      hunyuan3: [hy_v3]
      hunyuan4: [hy_v4]
      inkling: [inkling]
      k2-horizon: [k2_horizon]
      kimi-k2: [kimi_k2]
      kimi-k3: [kimi_k3]
      ling3: [ling3]
      mimo: [mimo]
      minimax-m2: [minimax_m2]
      minimax-m3: [minimax_m3]
      mistral: [mistral]
      muse-glimmer: [muse_glimmer]
      muse-spark: [muse]
      nemotron3: [nemotron_v3]
      olmo3: [olmo3]
      poolside: [poolside_v1]
      qwen4: [qwen4]
      ripple: [ripple]
      seed: [seed_oss]
      step3.5: [step3p5]
      step5: [step5]
      think: [qwen3]
      think-opened: [deepseek_r1]
      zaya: [zaya]

needs:
  - with_flag: tool-call-parser
    args: {enable-auto-tool-choice: true}
    reason: without it, a request that offers tools gets HTTP 400
  - with_flag: reasoning-parser
    before: "0.9"
    args: {enable-reasoning: true}
    reason: without it, this release ignores the reasoning parser
  - with_flag: reasoning-parser
    template: enable_thinking is defined and enable_thinking is true
    before: "0.35"
    args: {default-chat-template-kwargs: {enable_thinking: false}}
    reason: the model thinks only if it is asked to, and the parser expects the opposite
  - purposes: [embedding, reranking]
    since: 0.10.1
    unless: [task, convert]
    args: {runner: pooling}
    reason: the model scores or embeds text, and generates none

  # DeepSeek's own templates leave the tools out of the prompt. These images hold better ones.
  - names: deepseek-r1(-0528)?$
    with_flag: tool-call-parser
    images: ^(docker\.io/)?vllm/vllm-openai(-cpu)?[:@]
    since: "0.32"
    args: {chat-template: /vllm-workspace/examples/tool_chat_template_deepseekr1.jinja}
    reason: the model's own template does not show it the tools
  - names: deepseek-v3(-0324)?$
    with_flag: tool-call-parser
    images: ^(docker\.io/)?vllm/vllm-openai(-cpu)?[:@]
    since: "0.32"
    args: {chat-template: /vllm-workspace/examples/tool_chat_template_deepseekv3.jinja}
    reason: the model's own template does not show it the tools
  - names: deepseek-v3\.1(-terminus)?$
    with_flag: tool-call-parser
    images: ^(docker\.io/)?vllm/vllm-openai(-cpu)?[:@]
    since: "0.32"
    args: {chat-template: /vllm-workspace/examples/tool_chat_template_deepseekv31.jinja}
    reason: the model's own template does not show it the tools

  - names: minimax-m3
    architectures: MiniMaxM3
    args: {block-size: 128}
    is_required: true
    reason: its sparse attention works on blocks of 128 tokens
  - names: minimax-m3\.1
    args: {disable-hybrid-kv-cache-manager: true}
    reason: vLLM's recipe for this model sets it
  - architectures: DeepseekV4For
    targets: [cuda, rocm]
    before: "0.32"
    args: {kv-cache-dtype: fp8}
    is_required: true
    reason: this release keeps the model's cache only in FP8
  - architectures: DeepseekV4For
    targets: [cuda, rocm]
    args: {kv-cache-dtype: fp8, block-size: 256}
    reason: vLLM's recipe for this model sets it
  - architectures: DeepseekV32
    since: "0.13"
    before: "0.21"
    args: {tokenizer-mode: deepseek_v32}
    reason: the model has no chat template, and this mode writes its prompts
  - architectures: DiffusionGemma
    args: {max-num-seqs: 4}
    reason: vLLM's recipe for this model sets it
  - names: k2-horizon|jais-3|glm-5(\.1)?(?![.\d])
    architectures: K2Horizon
    args: {chat-template-content-format: string}
    reason: vLLM's recipe for this model sets it
  - architectures: DeepseekOCR
    args: {logits-processors: "vllm.model_executor.models.deepseek_ocr:NGramPerReqLogitsProcessor"}
    reason: vLLM's recipe for this model sets it

  # AITER, which runs on CDNA 3 and later. The exceptions come first.
  - names: mimo-v2-flash
    gfx: [gfx942, gfx950]
    env: {VLLM_ROCM_USE_AITER: 0}
    reason: vLLM's recipe for this model turns AITER off
  - purposes: [generation]
    gfx: [gfx942, gfx950]
    since: "0.9"
    env: {VLLM_ROCM_USE_AITER: 1}
    reason: it turns on AMD's own kernels for this chip
  - names: intern-s1|step-3\.5|hy3(?!-preview)
    gfx: [gfx942, gfx950]
    env: {VLLM_ROCM_USE_AITER_MOE: 0}
    reason: vLLM's recipe for this model keeps AITER from its experts
  - names: gpt-oss
    architectures: GptOss
    gfx: [gfx942, gfx950]
    since: "0.13"
    args: {attention-backend: ROCM_AITER_UNIFIED_ATTN}
    env: {HSA_NO_SCRATCH_RECLAIM: 1, AMDGCN_USE_BUFFER_OPS: 0}
    reason: vLLM's recipe for this model sets it on AMD cards
