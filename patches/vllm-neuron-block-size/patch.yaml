version: 1
why: >-
  On Neuron a sequence lives in one block, so --block-size must equal the context length.
  vLLM's parser accepts only 8, 16 and 32.
package: vllm
versions: "==0.6.1.post2"
edits:
  - file: engine/arg_utils.py
    replace: choices=[8, 16, 32],
    with: metavar='TOKENS',
