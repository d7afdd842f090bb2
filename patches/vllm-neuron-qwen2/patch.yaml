version: 1
why: >-
  vLLM's Neuron loader knows only Llama and Mistral. This adds Qwen2, which the
  bevhanno fork of transformers-neuronx implements.
package: vllm
versions: "==0.6.1.post2"
edits:
  - file: model_executor/model_loader/neuron.py
    replace: '    "MistralForCausalLM": ('
    with: |2-
          "Qwen2ForCausalLM": ("transformers_neuronx.qwen2.model",
                               "Qwen2ForSampling", "Qwen2ForCausalLM"),
          "MistralForCausalLM": (
