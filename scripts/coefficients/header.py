"""Writes fitted constants as a C++ header."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import mpmath
from minimax import Polynomial, to_f32
from mpmath import mpf

ROOT = Path(__file__).resolve().parents[2]


def literal(value: mpf | float) -> str:
    """The shortest C++ literal that reads back as the f32 nearest to `value`."""
    exact = to_f32(value)
    candidates = (float(f"{exact:.{digits}g}") for digits in range(1, 10))
    return f"{next(short for short in candidates if to_f32(short) == exact)!r}f"


class Header:
    def __init__(self, path: str, namespace: str) -> None:
        """`path` is relative to the project's root."""
        self._path = ROOT / path
        self._namespace = namespace
        self._entries: list[str] = []

    def declare(self, comment: str, declaration: str) -> None:
        self._entries.append(f"// {comment}\n{declaration}")

    def constant(self, name: str, comment: str, value: mpf | float) -> None:
        self.declare(comment, f"constexpr float {name} = {literal(value)};")

    def array(self, name: str, comment: str, values: Sequence[mpf | float]) -> None:
        self.declare(comment, f"constexpr float {name}[] = {{{', '.join(map(literal, values))}}};")

    def polynomial(self, name: str, comment: str, polynomial: Polynomial) -> None:
        """An array of the coefficients, lowest power first."""
        error = float(mpmath.log(polynomial.error, 2))
        self.array(name, f"{comment} Error 2^{error:.1f}.", polynomial.coefficients)

    def write(self) -> None:
        script = Path(sys.argv[0]).resolve().relative_to(ROOT)
        sections = [
            f"// Written by {script}. Polynomials list their lowest power first.\n#pragma once",
            f"namespace {self._namespace} {{",
            *self._entries,
            f"}}  // namespace {self._namespace}\n",
        ]
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text("\n\n".join(sections))
        subprocess.run(["clang-format-19", "-i", self._path], check=True)
