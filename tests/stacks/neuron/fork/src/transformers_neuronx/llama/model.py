from transformers import LlamaForCausalLM
from transformers_neuronx.base import ModelForSampling


class LlamaForSampling(ModelForSampling):
    reference = LlamaForCausalLM
