"""pytorch.py MODEL TOKENS THREADS: continues each prompt on stdin greedily. Prompts and answers are lines of JSON."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, logging


def main(name, tokens, threads):
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(int(threads))
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for line in sys.stdin:
        prompt = tokenizer(json.loads(line), return_tensors="pt")
        with torch.inference_mode():
            ids = model.generate(**prompt, max_new_tokens=int(tokens), do_sample=False)
        text = tokenizer.decode(ids[0, prompt.input_ids.shape[1] :], clean_up_tokenization_spaces=False)
        print(json.dumps(text), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
