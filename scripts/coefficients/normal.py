"""Writes the constants that turn random bits into a normal deviate. Run it after changing a fit below."""

import subprocess

from header import ROOT, literal
from minimax import Polynomial, fit
from mpmath import erfinv, log, mpf, sqrt

PATH = ROOT / "lib/tensor/random/coefficients.ts"
# A tail probability is at least 2^-32.
MOST_HALVINGS = 32
# Of those tried, this one needs the fewest terms and Newton steps together.
OFFSET = 2


def deviate_per_halving(t: mpf) -> mpf:
    halvings = t**-2 - OFFSET
    return sqrt(2) * erfinv(1 - 2**-halvings) / halvings


def declaration(name: str, comment: str, polynomial: Polynomial) -> str:
    terms = ", ".join(literal(term).removesuffix("f") for term in polynomial.coefficients)
    return f"/** {comment} Error 2^{float(log(polynomial.error, 2)):.1f}. */\nexport const {name} = [{terms}];\n"


if __name__ == "__main__":
    low, high = OFFSET, OFFSET + MOST_HALVINGS
    sections = [
        (
            "// Written by scripts/coefficients/normal.py. Polynomials list their lowest power first.\n"
            "// biome-ignore-all lint/suspicious/noApproximativeNumericConstant: they are fitted\n"
        ),
        f"export const OFFSET = {OFFSET};\n",
        declaration("LOG", "-log2(1 - f) / f, up to 1/2.", fit(lambda f: -log(1 - f, 2) / f, (0, 0.5), 8)),
        declaration("ROOT", f"1 / sqrt(a), from {low} to {high}.", fit(lambda a: 1 / sqrt(a), (low, high), 3)),
        declaration(
            "DEVIATE",
            "z / w in t = 1 / sqrt(w + OFFSET), where |Z| exceeds z with probability 2^-w.",
            fit(deviate_per_halving, (1 / sqrt(high), 1 / sqrt(low)), 10),
        ),
    ]
    PATH.write_text("\n".join(sections))
    subprocess.run(["npx", "biome", "format", "--write", PATH], check=True, cwd=ROOT)
