version: 1
description: Hygon's vLLM 0.7.2 image, with Qwen3
abstract: true
target: dcu

image:
  name: dcu-vllm
  base: image.sourcefind.cn:5000/dcu/admin/base/custom:vllm0.7.2-ubuntu22.04-dtk25.04-rc6-das1.4-py3.10-20250227
  keep: [torch, triton, vllm]
  steps:
    - id: transformers  # Qwen3 needs 4.51, and 5.x breaks vLLM 0.7.2
      pip:
        packages:
          - transformers==4.51.3
          - tokenizers==0.21.1
          - huggingface-hub==0.30.2
          - safetensors==0.5.3
        no_deps: true
    - {id: triton, patch: triton-gfx906}
    - {id: qwen3, patch: vllm-qwen3}
  verify:  # without torch, which needs the host's driver
    - USE_TORCH=0 python3 -c "from transformers import Qwen3Config, Qwen3MoeConfig"
  supports:
    version: 0.7.2
    gfx: [gfx926, gfx928]
    architectures: [  # vLLM 0.7.2's own, and the two of the Qwen3 patch
      AquilaForCausalLM, AquilaModel, ArcticForCausalLM, AriaForConditionalGeneration,
      BaichuanForCausalLM, BaiChuanForCausalLM, BartForConditionalGeneration, BartModel,
      BertForSequenceClassification, BertModel, Blip2ForConditionalGeneration, BloomForCausalLM,
      ChameleonForConditionalGeneration, ChatGLMForConditionalGeneration, ChatGLMModel,
      Cohere2ForCausalLM, CohereForCausalLM, DbrxForCausalLM, DeciLMForCausalLM,
      DeepseekForCausalLM, DeepseekV2ForCausalLM, DeepseekV3ForCausalLM, DeepseekVLV2ForCausalLM,
      ExaoneForCausalLM, Fairseq2LlamaForCausalLM, FalconForCausalLM, FalconMambaForCausalLM,
      Florence2ForConditionalGeneration, FuyuForCausalLM, Gemma2ForCausalLM, Gemma2Model,
      GemmaForCausalLM, GlmForCausalLM, GPT2LMHeadModel, GPTBigCodeForCausalLM, GPTJForCausalLM,
      GPTNeoXForCausalLM, GraniteForCausalLM, GraniteMoeForCausalLM, GritLM, H2OVLChatModel,
      InternLM2ForCausalLM, InternLM2ForRewardModel, InternLM2VEForCausalLM, InternLM3ForCausalLM,
      InternLMForCausalLM, InternVLChatModel, JAISLMHeadModel, JambaForCausalLM,
      JambaForSequenceClassification, LlamaForCausalLM, LLaMAForCausalLM, LlamaModel,
      LlavaForConditionalGeneration, LlavaNextForConditionalGeneration,
      LlavaNextVideoForConditionalGeneration, LlavaOnevisionForConditionalGeneration,
      MambaForCausalLM, MantisForConditionalGeneration, MiniCPM3ForCausalLM, MiniCPMForCausalLM,
      MiniCPMO, MiniCPMV, MistralForCausalLM, MistralModel, MixtralForCausalLM,
      MllamaForConditionalGeneration, MolmoForCausalLM, MptForCausalLM, MPTForCausalLM,
      NemotronForCausalLM, NVLM_D, Olmo2ForCausalLM, OlmoeForCausalLM, OlmoForCausalLM,
      OPTForCausalLM, OrionForCausalLM, PaliGemmaForConditionalGeneration, PersimmonForCausalLM,
      Phi3ForCausalLM, Phi3SmallForCausalLM, Phi3VForCausalLM, PhiForCausalLM, PhiMoEForCausalLM,
      PixtralForConditionalGeneration, QuantMixtralForCausalLM, Qwen2_5_VLForConditionalGeneration,
      Qwen2AudioForConditionalGeneration, Qwen2ForCausalLM, Qwen2ForProcessRewardModel,
      Qwen2ForRewardModel, Qwen2ForSequenceClassification, Qwen2Model, Qwen2MoeForCausalLM,
      Qwen2VLForConditionalGeneration, Qwen3ForCausalLM, Qwen3MoeForCausalLM, QWenLMHeadModel,
      RobertaForMaskedLM, RobertaForSequenceClassification, RobertaModel, RWForCausalLM,
      SolarForCausalLM, StableLMEpochForCausalLM, StableLmForCausalLM, Starcoder2ForCausalLM,
      TeleChat2ForCausalLM, UltravoxModel, WhisperForConditionalGeneration,
      XLMRobertaForSequenceClassification, XLMRobertaModel, XverseForCausalLM]

serve:
  server: vllm
  port: 8010
  ray: {port: 8011, cpus: 16}
  args:
    dtype: float16  # the K100 has no bfloat16
    gpu-memory-utilization: 0.80

container:
  user: root
  shm_size: 400gb
  env:
    ALLREDUCE_STREAM_WITH_COMPUTE: 1
    VLLM_NUMA_BIND: 1
    VLLM_NO_USAGE_STATS: 1
