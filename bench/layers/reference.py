"""The layers in f64, with weights that are not quantized."""

import math

import numpy as np
from case import Case


def attention(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1])
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return shares @ v / shares.sum(-1, keepdims=True)


def encoder(case: Case) -> np.ndarray:
    def linear(name: str, x: np.ndarray) -> np.ndarray:
        return x @ case[f"{name}.weight"].T + case[f"{name}.bias"]

    def norm(name: str, x: np.ndarray) -> np.ndarray:
        spread = np.sqrt(x.var(-1, keepdims=True) + case.config["layer_norm_eps"])
        return (x - x.mean(-1, keepdims=True)) / spread * case[f"{name}.weight"] + case[f"{name}.bias"]

    x = case["x"]
    q, k, v = (
        linear(f"attention.self.{name}", x).reshape(case.sequences, case.length, case.heads, -1).swapaxes(1, 2)
        for name in ("query", "key", "value")
    )
    attended = attention(q, k, v).swapaxes(1, 2).reshape(x.shape)
    x = norm("attention.output.LayerNorm", x + linear("attention.output.dense", attended))
    inner = linear("intermediate.dense", x)
    inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    return norm("output.LayerNorm", x + linear("output.dense", inner))


def decoder(case: Case) -> np.ndarray:
    def linear(name: str, x: np.ndarray) -> np.ndarray:
        return x @ case[f"{name}.weight"].T

    def norm(name: str, x: np.ndarray) -> np.ndarray:
        return x / np.sqrt(np.mean(x * x) + case.config["rms_norm_eps"]) * case[f"{name}.weight"]

    def turn(heads: np.ndarray) -> np.ndarray:
        real, imaginary = np.split(heads, 2, -1)
        turned = (real + 1j * imaginary) * np.exp(1j * case.angles())
        return np.concatenate([turned.real, turned.imag], -1)

    x = case["x"]
    normed = norm("input_layernorm", x)
    q, k, v = (linear(f"self_attn.{name}_proj", normed).reshape(-1, case.head_dim) for name in "qkv")
    keys, values = np.split(case["cache"], 2)
    keys[:, -1], values[:, -1] = turn(k), v
    attended = attention(turn(q).reshape(len(keys), -1, case.head_dim), keys, values)
    x = x + linear("self_attn.o_proj", attended.reshape(x.shape))
    normed = norm("post_attention_layernorm", x)
    gate = linear("mlp.gate_proj", normed)
    return x + linear("mlp.down_proj", gate / (1 + np.exp(-gate)) * linear("mlp.up_proj", normed))
