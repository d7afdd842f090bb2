version: 1
description: Baidu's AIAK inference image, with its quantising and load-test tools
abstract: true
target: cuda
hardware: {profile: a800-80g}

image:
  name: aiak
  base: registry.baidubce.com/aihc-aiak/aiak-inference-llm:ubuntu22.04-cu12.3-torch2.4.0-py310_2.0.2.2
  supports:
    cuda: "12.3"
    version: "0.6"  # Baidu does not say; this is the vLLM that goes with its torch 2.4.0

model:
  path: /mnt/model

serve:
  server: vllm
  port: 8888
  args:
    dtype: float16
    enable-prefix-caching: true
    gpu-memory-utilization: 0.8

container:
  user: root
  shm_size: 32768m

tasks:
  quantize:
    description: Quantise the weights to 8 bits. The result is in OUTPUT/N-gpu
    workdir: /workspace/aiak-model-quant-tool
    command: [python3, model_quantization.py, -i, "{model}", -o, "{output}", -t, fp16]
    params:
      gpus: {flag: -tp, default: "{tensor_parallel}", description: The cards that will serve it}
      kind: {flag: -quant_type, default: weight_only_int8, choices: [weight_only_int8, smooth_quant]}
      strength: {flag: -sq, default: 0.75, when: {kind: smooth_quant}, description: How much to smooth}
      calibration:
        flag: --tokenids_path
        path: true
        when: {kind: smooth_quant}
        description: A file of your own token ids to calibrate on
    serve_with:  # inferred: the manual does not say how to serve the result
      model.source: "{output}/{gpus}-gpu"
      serve.tensor_parallel: "{gpus}"
      serve.args.quantization: "{kind}"
  perf:
    description: Load-test the running server with AIAK's own tool. The report is OUTPUT/perf.log
    workdir: /workspace/performance-tool
    command: [bash, -o, pipefail, -c, 'bash run.sh "$@" | tee {output}/perf.log', perf, -c, "{model}"]
    params:
      dataset: {flag: -d, path: true, required: true, description: A file of prompts}
      mode: {flag: -m, default: openai_api_server, choices: [openai_api_server, aiak_triton]}
      requests: {flag: -n, default: 100, description: How many to send}
      concurrency: {flag: -w, default: 8, description: How many at once}
      http_port: {flag: -h, default: "{port}", description: The server's port}
      grpc_port: {flag: -g, when: {mode: aiak_triton}, description: Triton's gRPC port}
      poisson: {flag: -p, choices: ["True", "False"], description: Poisson arrivals}
      input_tokens: {flag: -z, description: A fixed input length}
      output_tokens: {flag: -l, description: "A fixed output length; at most 32k with the input"}
      ignore_eos: {flag: -f, choices: ["true", "false"], description: Go on past the end token}
      dataset_type: {flag: -s, description: The dataset's type}
      tokenizer: {flag: -t, path: true, description: A tokenizer's folder}
      quantization: {flag: -q, description: How the served model is quantised}
      cache: {flag: -u, description: The preprocessing cache}
