"""Continues a prompt with the gpt2 example, and compares its tokens with the transformers library's."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "openai-community/gpt2"


def reference_tokens(prompt: list[int], count: int) -> list[int]:
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    given = torch.tensor([prompt])
    start = time.perf_counter()
    # With no end-of-text token it always gives `count`, as the example does.
    model.generation_config.eos_token_id = None
    made = model.generate(given, attention_mask=torch.ones_like(given), max_new_tokens=count, do_sample=False)
    print(f"transformers: {(time.perf_counter() - start) / count * 1e3:.1f} ms a token", file=sys.stderr)
    return [int(token) for token in made[0, len(prompt) :]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of the built examples")
    parser.add_argument("--prompt", default="The best way to find a fault in a compiler is")
    parser.add_argument("--tokens", type=int, default=100, help="how many to add")
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    prompt = tokenizer.encode(arguments.prompt)
    if not prompt or not 0 < arguments.tokens <= tokenizer.model_max_length - len(prompt):
        parser.error(f"it needs a prompt and a token to add, and at most {tokenizer.model_max_length} in all")

    weights = hf_hub_download(MODEL, "model.safetensors")
    command = [arguments.programs / "gpt2", weights, *map(str, [arguments.tokens, *prompt])]
    decoded = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if decoded.returncode != 0:
        return 1
    tokens = [int(token) for token in decoded.stdout.split()]
    print(tokenizer.decode(prompt + tokens))
    expected = reference_tokens(prompt, arguments.tokens)
    same = sum(a == b for a, b in zip(tokens, expected, strict=True))
    print(f"{same} of {len(expected)} tokens match those of the transformers library")
    return 0 if tokens == expected else 1


if __name__ == "__main__":
    sys.exit(main())
