version: 1
owned_by: imgkit
lacks: [tools, json, image]
fixes:
  reasoning: this server has no parser for reasoning, so serve the model with another
  context: raise `serve.context`
  key: set IMGKIT_API_KEY
