# For a server that has no words of its own. {tools_parser} and {reasoning_parser} are filled in.
version: 1
guarded: [/invocations, /tokenize, /generate, /completion]
fixes:
  log: read the server's log, or give it to `imgkit diagnose`
  garbage: >-
    the model's numbers probably overflow: use bfloat16 or float32 in place of float16, then try
    weights and a cache that are not quantised
  empty: check the model's chat template, and the server's stop words
  template: serve the instruct version of the model, or give the server a --chat-template
  stream: >-
    read the server's log; if a proxy stands before it, raise the proxy's time limit
  buffered: >-
    turn off buffering and compression in any proxy before the server (nginx: proxy_buffering off)
  tools: >-
    turn on the server's tool calling, with the parser for this model; most servers take
    --tool-call-parser {tools_parser}
  reasoning: >-
    turn on the server's parser for this model's reasoning; most servers take
    --reasoning-parser {reasoning_parser}
  unknown_tools_parser: >-
    imgkit knows no parser for this model; if it was not trained for tools, add --skip-probe tools
  unknown_reasoning_parser: imgkit knows no parser for this model, so look in its model card
  tool_result: give the server a chat template that has the role `tool`, with --chat-template
  all_reasoning: remove the server's --reasoning-parser, or choose the one for this model
  json: turn on the server's structured output, and let any proxy pass `response_format` on
  context: raise the server's context, and the limit on a request's size in any proxy before it
  long_input: raise the longest input that the server takes, or state a shorter context
  image: start the server with the model's vision part, and let any proxy take large requests
  embedding: start the server for an embedding model
  scores: use bfloat16 or float32 in place of float16, and check the model's pooling and its files
  adapter: load the adapter under this name, and check that it was trained for this model
  key: give the server an API key, and publish only the routes that the key guards
