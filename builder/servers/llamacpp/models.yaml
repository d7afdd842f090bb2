# What llama-server needs for each model. It has no parsers to choose: it finds the format of tool
# calls and of reasoning in the model's chat template.
version: 1
own_images: ^ghcr\.io/ggml-org/llama\.cpp[:@]

needs:
  - purposes: [generation]
    before: b9222  # the oldest build that is known to do so by default
    unless: [LLAMA_ARG_JINJA]
    args: {jinja: true}
    reason: this build finds tool calls and reasoning only with the model's own template
  - purposes: [embedding]
    unless: [embedding, rerank, reranking, LLAMA_ARG_EMBEDDINGS, LLAMA_ARG_RERANKING]
    args: {embeddings: true}
    is_required: true
    reason: the model gives embeddings, and generates no text
  - purposes: [reranking]
    unless: [rerank, embedding, embeddings, LLAMA_ARG_RERANKING, LLAMA_ARG_EMBEDDINGS]
    args: {reranking: true}
    is_required: true
    reason: the model ranks documents, and generates no text
  - is_encoder: true
    least_context: 513  # a batch holds 512 tokens by default
    unless: [b, ub, batch-size, ubatch-size, LLAMA_ARG_BATCH, LLAMA_ARG_UBATCH]
    args: {batch-size: "{context}", ubatch-size: "{context}"}
    reason: the model reads each text in one batch, so a longer text would be refused
