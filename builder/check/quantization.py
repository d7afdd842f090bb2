"""How many bits a quantised model keeps for each weight of its layers' matrices."""

import re

from msgspec import Struct

from builder.check.config import Config

_SCALE_BITS = 16
# Bits a weight, with its share of the scales, for methods that have one usual form.
_METHODS = {
    "awq": 4.16,
    "awq_marlin": 4.16,
    "gptq": 4.16,
    "gptq_marlin": 4.16,
    "bitsandbytes": 4.5,
    "mxfp4": 4.25,
    "nvfp4": 4.5,
}


class Quantization(Struct, frozen=True):
    method: str
    bits: float | None  # None for a method that imgkit cannot size


def named(method: str) -> Quantization:
    """From a name alone, as in `--quantization fp8` or `weight_only_int8`."""
    if method in _METHODS:
        return Quantization(method, _METHODS[method])
    if re.search(r"(fp|int|w|s)8|smooth", method):
        return Quantization(method, 8)
    return Quantization(method, 4.16 if re.search(r"(fp|int|w)4", method) else None)


def read_quantization(config: Config) -> Quantization | None:
    section = config.section("quantization_config", "compression_config")
    method = section.word("quant_algo", "quant_method", "weight_quantize_algo")
    if section.flag("load_in_8bit"):
        return Quantization("bitsandbytes", 8)
    if section.flag("load_in_4bit"):
        return named("bitsandbytes")
    groups = section.section("config_groups")  # compressed-tensors
    weights = next((groups.section(name).section("weights") for name in groups.values), section)
    if bits := weights.number("bits", "w_bit", "num_bits"):
        group = weights.count("group_size", "q_group_size", least=-1) or -1
        # Each group of weights has a scale and a zero point.
        return Quantization(method, bits + ((_SCALE_BITS + bits) / group if group > 0 else 0))
    return named(method) if method else None
