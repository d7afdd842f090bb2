# How each line of models writes its tool calls and its reasoning. A server's models.yaml names its
# parser for each format. Every value but `format` and `file` is a regular expression.
#
#   names          In the model's name, in lower case and with - for _, from the start of a word
#   architectures  At the start of the model's architecture
#   template       In its chat template, all of them. A template that lacks one rules the format out
#   only_on        Rules the format out for other architectures, whose tokenizers may lack its tokens
#   file           Rules the format out for a model that lacks this file
#
# The first rule whose names match wins. Then come the architectures, and last the templates.
# A rule with no format is for models that look as if they had one.
version: 1

not_for_chat: (base|embed\w*|rerank\w*|\w*guard|ocr|asr|tts)\b

tools:
  - {names: deepseek-r1-(distill|0528-qwen3)}
  - {format: beam, names: beam-1, architectures: Beam}
  - {format: harmony, names: gpt-oss, architectures: GptOss}
  - {format: deepseek-v4.1, names: 'deepseek-v4\.1', architectures: DeepseekV41}
  - {format: deepseek-v4, names: deepseek-v4, architectures: DeepseekV4}
  - {format: deepseek-v3.2, names: 'deepseek-v3\.2', architectures: DeepseekV32}
  - format: deepseek-v3
    names: deepseek-(r1|v3)(?!\.)
    template: [<｜tool▁sep｜>, '```json']
    only_on: DeepseekV3
  - {format: deepseek-v3.1, names: 'deepseek-v3\.1', template: [<｜tool▁sep｜>], only_on: DeepseekV3}
  - {format: kimi-k3, names: kimi-k3, architectures: KimiK3}
  - format: kimi-k2
    names: kimi-k2
    architectures: KimiK25
    template: ['<\|tool_calls_section_begin\|>']
  - {format: minimax-m3, names: minimax-m3, architectures: MiniMaxM3, template: ['<mm:think>']}
  - {format: minimax-m2, names: minimax-m2, architectures: MiniMaxM2, template: ['<minimax:tool_call>']}
  - {format: gemma4, names: (diffusiongemma|gemma-?4)-.*\bit\b, template: ['<\|tool_call>']}
  - {format: k2-horizon, names: k2-horizon|jais-3, architectures: K2Horizon, template: ['<ifm\|tool_call>']}
  - {format: seed, names: seed-oss, architectures: SeedOss, template: ['<seed:tool_call>']}
  - {format: lfm2, names: 'lfm2(\.5)?-(?!vl|audio|1\.2b-jp$)'}
  - {format: lfm2, template: ['<\|tool_call_start\|>']}
  - {format: ling3, names: ling-3, architectures: BailingMoeV3}
  - {format: poolside, names: laguna-, architectures: Laguna}
  - {format: hunyuan4, names: hy4, architectures: HYV4}
  - {format: hunyuan3, names: hy3, architectures: HYV3}
  - {format: hunyuan-a13b, names: hunyuan-a13b}
  - {format: flint, names: flint$, architectures: Flint}
  - {format: glm4.5, names: 'glm-4\.[56]', template: [gMASK, '<tool_call>\{function-name\}\s']}
  - format: glm4.7
    names: 'glm-(4\.7|5)|macaron-v1'
    architectures: GlmMoeDsa|Glm5Next
    template: [gMASK, <arg_key>]
  - {format: step5, names: step-5, architectures: Step5}
  - {format: step3.5, names: 'step-3\.[57]', architectures: Step3p}
  - {format: mimo, names: mimo-v2, architectures: MiMoV2}
  - {format: minicpm5, names: minicpm5, template: ['<function name=', '<param name=']}
  - {format: muse-glimmer, names: muse-glimmer, architectures: MuseGlimmer}
  - {format: muse-spark, names: muse-spark, architectures: MuseSpark}
  - {format: inkling2, names: inkling-2, architectures: Inkling2}
  - {format: inkling, names: inkling, architectures: Inkling}
  - {format: ripple, names: ripple-\d, architectures: Ricursive}
  - {format: ergo, names: ergo$}
  - {format: ernie5.5, names: 'ernie-5\.5', architectures: Ernie5_5}
  - {format: dots, names: dots3, architectures: Dots3}
  - {format: zaya, names: zaya1, template: [<zyphra_tool_call>]}
  - {format: apertus, names: apertus-.*instruct, template: ['<\|tools_prefix\|>']}
  - {format: olmo3, names: olmo-3.*instruct, template: [<function_calls>, \btools\b], only_on: Olmo3}
  - {format: internlm, names: intern-s1|internlm2-5-.*chat}
  - {format: granite4.2, names: 'granite-4\.2'}
  - {format: granite4, names: 'granite-4\.[01]', template: [<tool_call>, <args-json-object>], only_on: Granite}
  - {format: granite3, names: 'granite-3\.[1-3]-.*instruct'}
  - format: mistral
    names: ministral|devstral|magistral|mistral-(small|medium|large|nemo|7b-instruct-v0\.3)
    template: ['\[TOOL_CALLS\]']
  - {format: mistral, architectures: MistralLarge}
  - {format: qwen4, names: qwen4-, architectures: Qwen4(?!Exp)}
  - format: qwen-xml
    names: 'qwen3(-coder|\.\d)|nemotron-3|intern-s2|trinity-large-thinking|minicpm-v-4\.[67]'
    architectures: Qwen3_5|Qwen4Exp
    template: [<tool_call>, <function=, <parameter=]
  - format: hermes
    names: 'qwen3-|qwq|qwen2\.5-(?!vl|omni|math).*instruct|hermes-[34]|smollm3|mellum2|param2'
    template: [<tool_call>, '"arguments\\?"']
  - {format: llama4, names: llama-4-.*instruct}
  - format: llama3
    names: 'llama-3\.[1-3]-.*instruct'
    template: ['<\|start_header_id\|>', '"parameters": dictionary']

reasoning:
  - {names: qwen3-(coder|.*instruct-2507|(vl|next)-.*instruct)}
  - {format: beam, names: beam-1, architectures: Beam}
  - {format: harmony, names: gpt-oss, architectures: GptOss}
  - {format: deepseek-v4.1, names: 'deepseek-v4\.1', architectures: DeepseekV41}
  - {format: deepseek-v4, names: deepseek-v4, architectures: DeepseekV4}
  - {format: deepseek-v3, names: deepseek-v3, architectures: DeepseekV32}
  - {format: deepseek-v3, template: [</think>, 'thinking is defined'], only_on: DeepseekV3}
  - {format: kimi-k3, names: kimi-k3, architectures: KimiK3}
  - format: kimi-k2
    names: 'kimi-k2(-thinking|\.\d)'
    architectures: KimiK25
    template: ['<\|tool_calls_section_begin\|>', <think>]
  - {format: minimax-m3, names: minimax-m3, architectures: MiniMaxM3, template: ['<mm:think>']}
  - {format: minimax-m2, names: minimax-m2, architectures: MiniMaxM2, template: ['<minimax:tool_call>']}
  - {format: gemma4, names: (diffusiongemma|gemma-?4)-.*\bit\b, template: ['<\|channel>']}
  - {format: k2-horizon, names: k2-horizon|jais-3, architectures: K2Horizon, template: ['<ifm\|think>']}
  - {format: seed, names: seed-oss, architectures: SeedOss, template: ['<seed:think>']}
  - {format: ling3, names: ling-3, architectures: BailingMoeV3}
  - {format: poolside, names: laguna-, architectures: Laguna}
  - {format: hunyuan4, names: hy4, architectures: HYV4}
  - {format: hunyuan3, names: hy3, architectures: HYV3}
  - {format: hunyuan-a13b, names: hunyuan-a13b}
  - {format: flint, names: flint$, architectures: Flint}
  - {format: glm4.5, names: glm-ga$|glyph$|macaron-v1}
  - format: glm4.5
    names: 'glm-4\.[56]'
    template: [gMASK, <think>, '<tool_call>\{function-name\}\s']
  - {format: glm4.7, names: 'glm-(4\.7|5)', architectures: GlmMoeDsa|Glm5Next, template: [gMASK, <think>]}
  - {format: step5, names: step-5, architectures: Step5}
  - {format: step3.5, names: 'step-3\.[57]', architectures: Step3p}
  - {format: think, names: mimo-v2-flash}
  - {format: mimo, names: mimo-v2, architectures: MiMoV2}
  - {format: muse-glimmer, names: muse-glimmer, architectures: MuseGlimmer}
  - {format: muse-spark, names: muse-spark, architectures: MuseSpark}
  - {format: inkling, names: inkling, architectures: Inkling}
  - {format: ripple, names: ripple-\d, architectures: Ricursive}
  - {format: ergo, names: ergo$}
  - {format: ernie5.5, names: 'ernie-5\.5', architectures: Ernie5_5}
  - {format: zaya, names: zaya1, template: [<zyphra_tool_call>, <think>]}
  - {format: olmo3, names: olmo-3.*think, template: [<think>], only_on: Olmo3}
  - {format: granite4.2, names: 'granite-4\.2'}
  - {format: nemotron3, names: nemotron-3, template: [truncate_history_thinking], only_on: NemotronH}
  - format: mistral
    names: 'ministral-3-.*reasoning|magistral-.*250[79]|mistral-(small-4|medium-3\.5|large-4)'
    template: ['\[THINK\]']
    file: params.json  # the parser takes only Mistral's own tokenizer
  - {format: qwen4, names: qwen4-, architectures: Qwen4(?!Exp)}
  # The prompt opens the thought, so the answer holds only its end.
  - {format: think-opened, names: deepseek-r1|qwq|intern-s1|trinity-large-thinking}
  - {format: think-opened, template: ['<｜Assistant｜><think>']}
  - format: think-opened
    names: qwen3-.*thinking
    template: ['add_generation_prompt[^%]{0,40}%\}\s{0,40}\{\{[^}]{0,80}<think>(\\n)?[''"]']
    only_on: Qwen3
  - {format: think, names: 'lfm2\.5-(.*thinking|8b-a1b)|(mellum2|param2)-.*thinking|dots3|smollm3'}
  - format: think
    names: 'qwen3(-[\d.]+b\b(?!.*instruct)|\.\d)|intern-s2'
    architectures: Qwen3_5|Qwen4Exp
    template: [enable_thinking, <think>]
    only_on: Qwen[34]|InternS2|SmolLM3
