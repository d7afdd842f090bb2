"""An OpenAI-compatible server for PaddleNLP, which has none of its own.

main, options, folder               start-up
listener, app, protocol, replies    HTTP
engine, text, tokenizer             the queue, and tokens to text
backend                             what all those ask of a model; none of them imports Paddle
model, weights, sampler             the model
launcher, ranks, cpu_ranks          several devices in step
"""
