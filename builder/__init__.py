"""Build and launch container images for LLM inference from YAML recipes."""
