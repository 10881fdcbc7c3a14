"""A layer and its inputs, as theirs.js writes them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Case:
    kind: str
    config: dict
    sequences: int
    length: int
    shapes: dict[str, list[int]]

    @staticmethod
    def read() -> "Case":
        return Case(**json.loads(Path("case.json").read_text()))

    def __getitem__(self, name: str) -> np.ndarray:
        return np.fromfile(f"{name}.f32", np.float32).reshape(self.shapes[name]).astype(np.float64)

    @property
    def heads(self) -> int:
        return self.config["num_attention_heads"]

    @property
    def head_dim(self) -> int:
        return self.config["hidden_size"] // self.heads

    def angles(self) -> np.ndarray:
        """By which each pair of a head turns at the last position."""
        return (self.length - 1) * self.config["rope_theta"] ** (-np.arange(0, self.head_dim, 2) / self.head_dim)
