"""An OpenAI-compatible server for PaddleNLP, which has none of its own.

app, protocol   HTTP: routes, request bodies and errors
engine, text    the queue, and the way from tokens to text
model, weights  the only modules, with ranks, that import Paddle
ranks           several devices in step
"""
