version: 1
fixes:
  tools: start it with --tool-call-parser {tools_parser}
  reasoning: start it with --reasoning-parser {reasoning_parser}
  json: start it with --guided-decoding-backend xgrammar
  context: raise --max-model-len (`serve.context`)
  key: set FD_API_KEY
