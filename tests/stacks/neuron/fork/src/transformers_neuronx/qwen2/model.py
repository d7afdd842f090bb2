from transformers import Qwen2ForCausalLM
from transformers_neuronx.base import ModelForSampling


class Qwen2ForSampling(ModelForSampling):
    reference = Qwen2ForCausalLM
