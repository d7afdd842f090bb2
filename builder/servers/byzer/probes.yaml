version: 1
lacks: [tools, json, image]
fixes:
  stream: not every backend can stream; set `serve.args.backend` to vllm
  reasoning: this server has no parser for reasoning, so serve the model with another
  context: raise `serve.context`
  key: set IMGKIT_API_KEY
