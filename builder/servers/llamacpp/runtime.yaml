# From llama-server's help and log, at build 9222. builder/servers/runtime.py explains the keys.
version: 1
tls:
  needs:
    - [ssl-cert-file, LLAMA_ARG_SSL_CERT_FILE]
    - [ssl-key-file, LLAMA_ARG_SSL_KEY_FILE]
milestones:
  - {line: '(main|load_model): loading model', begins: loading weights}
  - {line: 'warming up the model|initializing slots', begins: warm-up}
  - {line: ': model loaded', begins: first token}
# As a router, it needs the model's name on each of these routes.
context: {path: '/props?model={model}', pattern: '"n_ctx": ?(\d+)'}  # one slot's
# The loop that decodes answers this between two batches.
heartbeat: {path: '/slots?model={model}', pattern: '"is_processing": ?true'}
counters:
  path: '/metrics?model={model}'
  pattern: '(?m)^llamacpp:n_decode_total\b.*'
