"""Records test/fixtures/expected/: each op's values by mpmath, and by NumPy where C99 has a special case.

A line is an op, its operands and its result. A complex number is two fields.
"""

import math
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

import mpmath as mp
import numpy as np

FOLDER = Path(__file__).resolve().parents[1] / "test/fixtures/expected"
INF, NAN = math.inf, math.nan

mp.mp.prec = 6000
# mpmath has no signed zero. This stands in for one, and so picks a side of a branch cut.
INFINITESIMAL = mp.mpf(2) ** -2500

Meaning = tuple[Callable, Callable]
"""An op in mpmath and in NumPy."""


def single(*values: float) -> list[float]:
    return [float(np.float32(value)) for value in values]


def signed(values: Iterable[float]) -> list[float]:
    return [sign * value for value in values for sign in (1, -1)]


def same_name(*names: str) -> dict[str, Meaning]:
    return {name: (getattr(mp, name), getattr(np, name)) for name in names}


def normal_cdf(x: mp.mpf) -> mp.mpf:
    with mp.workprec(200):
        return mp.ncdf(max(min(x, 100), -100))


def times_gate(x: np.longdouble) -> np.longdouble:
    """The limits of silu and gelu."""
    return -0.0 if x == -INF else x / 2


ANALYTIC: dict[str, Meaning] = {
    **same_name("sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
    **same_name("asin", "acos", "atan", "asinh", "acosh", "atanh"),
}
DERIVED: dict[str, Meaning] = {
    **same_name("expm1", "log1p"),
    "exp2": (lambda x: 2**x, np.exp2),
    "log2": (lambda x: mp.log(x, 2), np.log2),
    "reciprocal": (lambda x: 1 / x, np.reciprocal),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), lambda x: np.reciprocal(np.sqrt(x))),
}
ACTIVATIONS: dict[str, Meaning] = {
    "erf": (lambda x: mp.erf(max(min(x, 10), -10)), math.erf),
    "sigmoid": (mp.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
    "silu": (lambda x: x * mp.sigmoid(x), times_gate),
    "gelu": (lambda x: x * normal_cdf(x), times_gate),
}
POWERS: dict[str, Meaning] = {
    "pow": (mp.power, np.power),
    "xlogy": (lambda x, y: x * mp.log(y), lambda x, y: x * np.log(y) if x != 0 else type(x)(0)),
}
GEOMETRY = same_name("atan2", "hypot")

# These are exact, or correctly rounded, in NumPy.
EXACT_UNARY = {"neg": np.negative, "abs": np.abs, "ceil": np.ceil, "floor": np.floor, "round": np.rint}
EXACT_UNARY["sign"] = np.sign
EXACT_UNARY["relu"] = lambda x: 0.0 if x <= 0 else x
EXACT_BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
EXACT_BINARY |= {"maximum": np.maximum, "minimum": np.minimum}

SMALL = single(1e-42, 1e-10, 3e-4, 0.3, 0.5, 1 - 2**-24, 1, 1 + 2**-23, 1.5, math.pi / 2, 2.5, math.pi, 5.5)
LARGE = single(13.25, 88.5, 89.25, 100, 1000, 1e6, 2**23 - 0.5, 1e20, 3e38)
ONLY_DOUBLE = [1e-310, 0.1, 30.1, 709.9, 1e300]
REALS = [NAN, *signed([0.0, INF, *SMALL, *LARGE, *ONLY_DOUBLE])]
REAL_PAIRS = [
    *product([NAN, 0.5, *signed([0.0, 1.0, 3.0, INF])], repeat=2),
    *(
        single(0, 1e-4),
        single(-2, 0.5),
        single(-2, 2),
        single(-2, -1),
        single(-1, 2**24 - 1),
        single(-1, 1e30),
    ),
    *(single(1 + 2**-23, 7e8), single(0.7, 280), single(1.4, -250), single(10, 38.5), single(1e-42, 0.25)),
    *(single(1e25, 0), single(3e-25, 4e-25), single(1e38, 2e38), single(1e-42, -3e-42), single(-1e-30, 1e30)),
    *((1e300, 2e300), (3e-310, 4e-310), (0.1, 7.3)),
]
EXACT_PAIRS = [*product([NAN, INF, -INF, 0.5, -3.0], [NAN, INF, 0.0, 7.0]), (0.0, 0.0), (-0.0, -0.0)]

ON_AXES = [(x, y) for x in signed([0.5, 1.0, 2.0]) for y in signed([0.0])]
FINITE_COMPLEXES = [
    *ON_AXES,
    *((y, x) for x, y in ON_AXES),
    *product(signed([0.75]), signed([1.25])),
    *(single(1e-10, -2e-10), single(0.6, 0.8), single(1, 1e-20), single(-3, 1e-20), single(1e-20, -3)),
    *(single(89, 0.8), single(-30, 2), single(2, 30), single(3e38, -3e38), single(-1e-42, 1e-42)),
    *((710.0, 0.8), (0.8, -710.0), (1.5e308, 1.5e308), (-1e200, 1.0), (3e-320, -4e-320)),
]
SPECIAL_COMPLEXES = [
    *product(signed([0.0]), repeat=2),
    *(z for z in product([0.0, -2.0, INF, -INF, NAN], repeat=2) if not all(map(math.isfinite, z))),
]
COMPLEX_PAIRS = [
    *product([(1.5, -2.0), (-4.0, 0.0), (-4.0, -0.0), (0.0, 0.0)], [(0.5, 0.0), (3.0, 0.25), (0.25, -3.0)]),
    ((0.0, 0.0), (0.0, 0.0)),
]
EXTREME_COMPLEX_PAIRS = [
    (single(3e38, 3e38), single(3e38, -1e38)),
    (single(3e-42, 1e-42), single(1e-42, 2e-42)),
    (single(1.9e19, 0.8e19), single(1.9e19, 0.8e19)),
    ((1.5e308, 1.5e308), (1.5e308, -1e308)),
    ((3e-320, 1e-320), (1e-320, 2e-320)),
    ((1.4e154, 0.6e154), (1.4e154, 0.6e154)),
]


def with_sign_of_zero(precise: float, rough: np.longdouble) -> float:
    return float(rough) if precise == float(rough) else precise


def real_value(meaning: Meaning, operands: Iterable[float]) -> float:
    precise, standard = meaning
    rough = standard(*map(np.longdouble, operands))
    if not np.isfinite(rough) or not all(math.isfinite(x) and x != 0 for x in operands):
        return float(rough)
    return with_sign_of_zero(float(precise(*map(mp.mpf, operands)).real), rough)


def complex_value(meaning: Meaning, operands: Iterable[tuple[float, float]]) -> complex:
    precise, standard = meaning
    rough = np.clongdouble(standard(*(np.clongdouble(complex(*z)) for z in operands)))
    if not np.isfinite(rough) or not all(np.isfinite(z).all() and any(z) for z in operands):
        return complex(rough)
    nudged = [mp.mpc(*(part or math.copysign(1, part) * INFINITESIMAL for part in z)) for z in operands]
    value = complex(precise(*nudged))
    return complex(with_sign_of_zero(value.real, rough.real), with_sign_of_zero(value.imag, rough.imag))


def real_rows() -> Iterable[tuple]:
    for op, meaning in (ANALYTIC | DERIVED | ACTIVATIONS).items():
        yield from ((op, x, real_value(meaning, [x])) for x in REALS)
    for op, meaning in (POWERS | GEOMETRY).items():
        yield from ((op, *pair, real_value(meaning, pair)) for pair in REAL_PAIRS)
    for op, function in EXACT_UNARY.items():
        inputs = [NAN, *signed([0.0, 0.25, 0.5, 1.5, 2.5, 2**23 - 0.5, 2**23 + 1, 2.0**40, INF])]
        yield from ((op, x, function(x)) for x in inputs)
    for op, function in EXACT_BINARY.items():
        yield from ((op, *pair, function(*pair)) for pair in EXACT_PAIRS)


def complex_rows() -> Iterable[tuple]:
    def rows(ops: dict[str, Meaning], inputs: list) -> Iterable[tuple]:
        for (op, meaning), operands in product(ops.items(), inputs):
            value = complex_value(meaning, operands)
            yield (op, *(part for z in operands for part in z), value.real, value.imag)

    finite, special = [[z] for z in FINITE_COMPLEXES], [[z] for z in SPECIAL_COMPLEXES]
    yield from rows(ANALYTIC | {"abs": (abs, np.abs)}, finite + special)
    # C99 does not define these, and NumPy's special values for them are accidents of its formulas.
    derived = (row for row in rows(DERIVED, finite) if not any(map(math.isnan, row[1:])))
    # exp2 rounds its angle, y ln 2, as NumPy does.
    yield from (row for row in derived if row[0] != "exp2" or abs(row[2]) < 4)
    yield from rows({"neg": (mp.fneg, np.negative), "conj": (mp.conj, np.conj)}, finite[:4] + finite[24:28])
    yield from rows(POWERS, COMPLEX_PAIRS)
    arithmetic = {"add": mp.fadd, "sub": mp.fsub, "mul": mp.fmul, "div": mp.fdiv}
    meanings = {op: (precise, EXACT_BINARY[op]) for op, precise in arithmetic.items()}
    yield from rows(meanings, COMPLEX_PAIRS + EXTREME_COMPLEX_PAIRS)


def field(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return repr(float(value)).removesuffix(".0").replace("inf", "Infinity").replace("nan", "NaN")


if __name__ == "__main__":
    np.seterr(all="ignore")
    for name, table in (("real", real_rows()), ("complex", complex_rows())):
        (FOLDER / f"{name}.txt").write_text("".join(" ".join(map(field, row)) + "\n" for row in table))
