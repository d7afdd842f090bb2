"""Print whether vLLM would use latent attention for the config in /data, and its head size."""

import json

from vllm.config import ModelConfig
from vllm.transformers_utils.config import get_config

# Only these two fields are read, and a whole ModelConfig would inspect the model's code.
config = ModelConfig.__new__(ModelConfig)
config.hf_text_config, config.quantization = get_config("/data", trust_remote_code=False), None
print(json.dumps({"mla": config.use_mla, "head_size": config.get_head_size()}))
