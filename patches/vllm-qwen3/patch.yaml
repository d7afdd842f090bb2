version: 1
why: vLLM 0.7.2 is older than Qwen3, so add the dense and mixture-of-experts models.
package: vllm
versions: "==0.7.2"
edits:
  - file: model_executor/models/qwen3.py
    add: qwen3.py
  - file: model_executor/models/qwen3_moe.py
    add: qwen3_moe.py
  - file: model_executor/models/registry.py
    replace: '("qwen2_moe", "Qwen2MoeForCausalLM"),'
    with: |-
      ("qwen2_moe", "Qwen2MoeForCausalLM"),
          "Qwen3ForCausalLM": ("qwen3", "Qwen3ForCausalLM"),
          "Qwen3MoeForCausalLM": ("qwen3_moe", "Qwen3MoeForCausalLM"),
