"""The names that vLLM uses from transformers-neuronx, computed on the CPU by transformers."""
