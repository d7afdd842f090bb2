"""Write tiny random Qwen3 checkpoints into a folder, with the logits that transformers gives them.

The weights are chosen so that a wrong port cannot pass: head_dim is not hidden / heads, the norms
are not all ones, and there are fewer key heads than the largest tensor parallel degree.
"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM

DENSE = {
    "model_type": "qwen3",
    "architectures": ["Qwen3ForCausalLM"],
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 40960,
    "rope_theta": 1000000.0,
    "tie_word_embeddings": False,
    "torch_dtype": "float32",
}
MOE = DENSE | {
    "model_type": "qwen3_moe",
    "architectures": ["Qwen3MoeForCausalLM"],
    "num_experts": 8,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 32,
    "norm_topk_prob": True,
    "mlp_only_layers": [1],
}
CONFIGS = {"moe": MOE, "dense": DENSE, "tied": DENSE | {"tie_word_embeddings": True}}
TEXT_LENGTHS = (60, 27)  # one batch of unequal rows, each over several cache blocks
ANSWER_LENGTH = 8
CHAT_TEMPLATE = "{% for message in messages %}{{ message.content }}{% endfor %}"


def load(config, weights=None):
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**config)).eval()
    if weights:
        model.load_state_dict(weights)
    return model


def random_weights(config):
    model = load(config)
    for name, parameter in model.named_parameters():
        parameter.normal_(*((1.0, 0.3) if "norm" in name else (0.0, 0.15)))
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def write_checkpoint(folder, config, weights):
    folder.mkdir()
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    byte_tokenizer().save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": CHAT_TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    (folder / "config.json").write_text(json.dumps(config))


def greedy_answer(model, question):
    tokenizer = byte_tokenizer()
    tokens = tokenizer.encode(question).ids
    for _ in range(ANSWER_LENGTH):
        tokens.append(int(model(torch.tensor([tokens])).logits[0, -1].argmax()))
    return tokenizer.decode(tokens[-ANSWER_LENGTH:])


@torch.no_grad()
def main(output, overrides, question):
    torch.manual_seed(0)
    texts = [torch.randint(256, (length,)) for length in TEXT_LENGTHS]
    answers = {}
    for name, config in CONFIGS.items():
        weights = random_weights(config)
        # Only ASCII may win, so that an answer is text that survives being decoded.
        if not config["tie_word_embeddings"]:
            weights["lm_head.weight"][94:] = 0
        write_checkpoint(output / name, config, weights)
        plain, yarn = load(config, weights), load(config | overrides, weights)
        for rope, model in (("plain", plain), ("yarn", yarn)):
            expected = [(text.tolist(), model(text[None]).logits[0]) for text in texts]
            torch.save(expected, output / f"{name}-{rope}.pt")
            answers[f"{name}-{rope}"] = greedy_answer(model, question)
    (output / "answers.json").write_text(json.dumps(answers))
    print(json.dumps(answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3])
