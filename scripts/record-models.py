"""Records what PyTorch gives for the models that test/models/ checks, so that the tests need no Python.

Needs torch, transformers, sentence-transformers for an embedder, and a built tenstile for the tiny models.
Usage: record-models.py [NAME ...], where a name is a Hub id, tiny/NAME or perplexity/ID. With none it records all.
"""

import base64
import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer, pipeline

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "test/fixtures/models"
INPUTS = json.loads((FIXTURES / "inputs.json").read_text(encoding="utf-8"))
LONG_TEXT = INPUTS["long"]["text"] * INPUTS["long"]["times"]
TEXTS = [*INPUTS["texts"], LONG_TEXT]
PACKAGES = ("torch", "transformers", "sentence-transformers")
NEW_TOKENS = 32
KEPT_LOGITS = 16
SCORED_TOKENS = 256
# More tokens than one step of a tiny decoder reads, and than its first cache holds.
LONG_PROMPT = LONG_TEXT[:500]


def packed(values):
    """Little-endian f32 in base64."""
    return base64.b64encode(values.numpy().astype("<f4").tobytes()).decode()


def words(ids):
    return " ".join(str(int(token)) for token in ids)


def embedder(path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(path, device="cpu")
    return {
        "maxLength": model.max_seq_length,
        "ids": [words(model.tokenizer(text)["input_ids"]) for text in INPUTS["texts"]],
        "embeddings": [packed(model.encode(text, convert_to_tensor=True)) for text in TEXTS],
    }


def prompted_embedder(path):
    """Also the first text's vectors with a prompt, and its tokens' states."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(path, device="cpu")
    options = {"convert_to_tensor": True, "prompt_name": "query"}
    return {
        **embedder(path),
        "prompted": packed(model.encode(TEXTS[0], **options)),
        "states": packed(model[0].auto_model(**model.tokenizer(TEXTS[0], return_tensors="pt")).last_hidden_state),
    }


def classifier(path):
    classify = pipeline("text-classification", path, top_k=None, truncation=True)
    texts = [*INPUTS["texts"], {"text": INPUTS["query"], "text_pair": TEXTS[0]}]
    return {"labels": classify(texts)}


def in_utf16(text, found):
    start, end = (len(text[: found[side]].encode("utf-16-le")) // 2 for side in ("start", "end"))
    return {"start": start, "end": end, "score": float(found["score"])}


def tagger(path):
    tag = pipeline("token-classification", path, aggregation_strategy="first")
    texts = [text for text in INPUTS["named"] if len(tag.tokenizer(text).input_ids) <= tag.tokenizer.model_max_length]
    entities = [[{"label": each["entity_group"], **in_utf16(text, each)} for each in tag(text)] for text in texts]
    return {"texts": texts, "entities": entities}


def answerer(path):
    answer = pipeline("question-answering", path)
    context = " ".join([*INPUTS["named"], INPUTS["passage"]["text"] * 2])
    cases = [(INPUTS["questions"][0], INPUTS["named"][0])]
    cases += [(question, context) for question in INPUTS["questions"] if answer.tokenizer.model_max_length >= 384]
    return {
        "cases": [
            {
                "question": question,
                "context": text,
                "answers": [in_utf16(text, each) for each in answer(question=question, context=text, top_k=3)],
            }
            for question, text in cases
        ]
    }


def reranker(path):
    tokenizer = AutoTokenizer.from_pretrained(path)
    model = AutoModelForSequenceClassification.from_pretrained(path)

    def scores(query):
        pairs = [tokenizer([query], [text], truncation=True, return_tensors="pt") for text in TEXTS]
        return [model(**pair).logits.item() for pair in pairs]

    return {"scores": scores(INPUTS["query"]), "scoresForLongQuery": scores(LONG_TEXT[4:])}


def continuation(model, tokenizer, prompt):
    """Greedy tokens, each from a pass over the whole sequence, with no cache and no regard for an end token."""
    if isinstance(prompt, str):
        ids = tokenizer(prompt)["input_ids"]
    else:
        text = tokenizer.apply_chat_template(prompt, add_generation_prompt=True, tokenize=False)
        ids = tokenizer(text, add_special_tokens=False)["input_ids"]
    new, best = [], []
    for _ in range(NEW_TOKENS):
        logits = model(torch.tensor([ids + new]), use_cache=False, logits_to_keep=1).logits[0, -1]
        best.append(logits.topk(KEPT_LOGITS))
        new.append(int(logits.argmax()))
    return {
        "prompt": prompt,
        "promptIds": words(ids),
        "newIds": words(new),
        "text": tokenizer.decode(new, skip_special_tokens=True, clean_up_tokenization_spaces=False),
        "steps": [{"ids": words(step.indices), "logits": packed(step.values)} for step in best[:3]],
    }


def generator(path):
    tokenizer = AutoTokenizer.from_pretrained(path)
    # The other kinds of attention leave out Gemma 2's soft cap.
    model = AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32, attn_implementation="eager")
    prompts = [*INPUTS["prompts"], LONG_PROMPT]
    if tokenizer.chat_template:
        prompts.append(INPUTS["chat"])
    return {"continuations": [continuation(model, tokenizer, prompt) for prompt in prompts]}


def penalized_generator(path):
    """Also the text that the first prompt gets with a repetition penalty."""
    tokenizer = AutoTokenizer.from_pretrained(path)
    model = AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32)
    prompt = tokenizer(INPUTS["prompts"][0], return_tensors="pt")
    ids = model.generate(**prompt, max_new_tokens=24, repetition_penalty=1.5)[0, prompt.input_ids.shape[1] :]
    return {**generator(path), "penalized": tokenizer.decode(ids, skip_special_tokens=True)}


def perplexity(path):
    """Of the passage's first tokens, each but the first given those before it."""
    ids = AutoTokenizer.from_pretrained(path)(INPUTS["passage"]["text"])["input_ids"][: SCORED_TOKENS + 1]
    model = AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32)
    batch = torch.tensor([ids])
    return {"ids": words(ids), "perplexity": model(batch, labels=batch).loss.exp().item()}


RECORDERS = {
    "tiny/bert": embedder,
    "tiny/bert-poolings": embedder,
    "tiny/distilbert": embedder,
    "tiny/roberta": embedder,
    "tiny/mpnet": prompted_embedder,
    "tiny/modernbert": embedder,
    "tiny/bert-classifier": classifier,
    "tiny/modernbert-classifier": classifier,
    "tiny/bert-tagger": tagger,
    "tiny/modernbert-tagger": tagger,
    "tiny/bert-answerer": answerer,
    "tiny/bert-reranker": reranker,
    "tiny/distilbert-reranker": reranker,
    "tiny/roberta-reranker": reranker,
    "tiny/gpt2": generator,
    "tiny/llama": penalized_generator,
    "tiny/llama-3": generator,
    "tiny/llama-biased": generator,
    **{f"tiny/{name}": generator for name in ("mistral", "qwen2", "qwen3", "gemma2", "gemma3", "phi3")},
    "sentence-transformers/all-MiniLM-L6-v2": embedder,
    "cross-encoder/ms-marco-MiniLM-L6-v2": reranker,
    "intfloat/e5-small-v2": embedder,
    "distilbert/distilbert-base-uncased": embedder,
    "FacebookAI/roberta-base": embedder,
    "FacebookAI/xlm-roberta-base": embedder,
    "sentence-transformers/all-mpnet-base-v2": embedder,
    "answerdotai/ModernBERT-base": embedder,
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": classifier,
    "dslim/bert-base-NER": tagger,
    "distilbert/distilbert-base-cased-distilled-squad": answerer,
    "distilbert/distilgpt2": generator,
    "HuggingFaceTB/SmolLM2-135M-Instruct": generator,
    "perplexity/HuggingFaceTB/SmolLM2-135M-Instruct": perplexity,
}


def main():
    with tempfile.TemporaryDirectory() as tiny, torch.no_grad():
        subprocess.run(["node", ROOT / "test/models/tiny.js", tiny], check=True)
        for name in sys.argv[1:] or RECORDERS:
            kind, model = name.split("/")[0], name.split("/")[-1]
            record = RECORDERS[name](f"{tiny}/{model}" if kind == "tiny" else name.removeprefix("perplexity/"))
            path = FIXTURES / (f"{kind}-{model}.json" if kind in ("tiny", "perplexity") else f"{model}.json")
            made_with = {each: version(each) for each in PACKAGES if each.replace("-", "_") in sys.modules}
            text = json.dumps({"madeWith": made_with, **record}, indent=2, ensure_ascii=False)
            path.write_text(text + "\n", encoding="utf-8")
            print(name)


if __name__ == "__main__":
    main()
