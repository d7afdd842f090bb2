"""Deploys a model with Byzer-LLM on a running Ray cluster, and serves it with Byzer's own API.

`byzerllm serve` is not used because it logs its arguments, the API key among them.
"""
