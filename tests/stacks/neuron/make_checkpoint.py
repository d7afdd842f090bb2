"""Runs in the image. Writes a tiny random checkpoint, and prints what transformers answers."""

import json
import sys

import torch
from tokenizers import Tokenizer, decoders, models
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

folder, model_type, answer_length, *prompts = sys.argv[1:]

vocabulary = {token: id for id, token in enumerate(["<end>", *map(chr, range(32, 127))])}
characters = Tokenizer(models.BPE(vocabulary, merges=[]))
characters.decoder = decoders.Fuse()
tokenizer = PreTrainedTokenizerFast(
    tokenizer_object=characters, eos_token="<end>", clean_up_tokenization_spaces=False
)
tokenizer.chat_template = "{% for m in messages %}{{ m.role }}: {{ m.content }}{% endfor %} > "
tokenizer.save_pretrained(folder)

torch.manual_seed(0)
config = AutoConfig.for_model(
    model_type,
    vocab_size=len(vocabulary),
    hidden_size=128,
    intermediate_size=256,
    num_hidden_layers=2,
    num_attention_heads=32,  # every recipe's degree divides this
    num_key_value_heads=8,
    max_position_embeddings=4096,
    initializer_range=0.5,  # large weights make every token of the prompt matter
    bos_token_id=0,
    eos_token_id=0,
)
model = AutoModelForCausalLM.from_config(config).to(torch.bfloat16)
model.save_pretrained(folder)

model = AutoModelForCausalLM.from_pretrained(folder, torch_dtype=torch.float32)
answers = {}
for prompt in prompts:
    asked = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}], return_tensors="pt"
    )
    tokens = model.generate(asked, max_new_tokens=int(answer_length), do_sample=False)
    answers[prompt] = tokenizer.decode(tokens[0, asked.shape[1] :], skip_special_tokens=True)
print(json.dumps(answers))
