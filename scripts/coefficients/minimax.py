"""Minimax polynomials whose coefficients are exact in f32, by Remez exchange over a fixed grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import mpmath
from mpmath import mpf

mpmath.mp.prec = 160

Function = Callable[[mpf], mpf]

GRID_POINTS = 600
MAX_EXCHANGES = 30
SETTLED = 1.001


@dataclass(frozen=True)
class Polynomial:
    coefficients: list[float]
    """Lowest power first."""
    error: float
    """The largest weighted error, in exact arithmetic."""


class Sample(NamedTuple):
    x: mpf
    value: mpf
    weight: mpf


def to_f32(value: mpf, bits: int = 24) -> float:
    """The nearest number with `bits` significant bits."""
    with mpmath.workprec(bits):
        return float(+mpf(value))


def fit_odd_tail(function: Function, reach: mpf, degree: int, bits: int = 24) -> Polynomial:
    """p, such that function(x) is x + x^3 p(x^2)."""
    return fit(
        lambda z: (function(mpmath.sqrt(z)) / mpmath.sqrt(z) - 1) / z,
        (0, reach**2),
        degree,
        weight=lambda z: z * mpmath.sqrt(z) / function(mpmath.sqrt(z)),
        bits=bits,
    )


def split(value: mpf, *bits: int) -> list[float]:
    """Parts of the given widths that add up to `value`. A short part times a small integer is exact."""
    parts: list[float] = []
    for width in bits:
        parts.append(to_f32(value - mpmath.fsum(parts), width))
    return parts


def fit(
    function: Function,
    interval: tuple[mpf | float, mpf | float],
    degree: int,
    *,
    weight: Function | None = None,
    leading: Sequence[float] = (),
    bits: int | Sequence[int] = 24,
) -> Polynomial:
    """The polynomial p that minimises `weight(x) * |p(x) - function(x)|`; by default, the relative error.

    `leading` fixes the lowest coefficients. The others are rounded to `bits` one at a time, and the rest
    fitted again to make up for it. `function` is called neither at the interval's ends nor at its middle.
    """
    samples = [_sample(function, weight, x) for x in _chebyshev_nodes(*interval, GRID_POINTS)]
    coefficients: list[float] = []
    remainder = samples
    for power in range(degree + 1):
        exact = leading[power] if power < len(leading) else _remez(remainder, degree - power)[0]
        lowest = to_f32(exact, bits if isinstance(bits, int) else bits[power])
        coefficients.append(lowest)
        remainder = [Sample(x, (value - lowest) / x, scale * abs(x)) for x, value, scale in remainder]
    return Polynomial(coefficients, float(max(map(abs, _errors(samples, coefficients)))))


def _chebyshev_nodes(low: mpf | float, high: mpf | float, count: int) -> list[mpf]:
    middle, radius = (mpf(low) + high) / 2, (mpf(high) - low) / 2
    return [middle - radius * mpmath.cospi((index + mpf(0.5)) / count) for index in range(count)]


def _sample(function: Function, weight: Function | None, x: mpf) -> Sample:
    value = function(x)
    return Sample(x, value, abs(weight(x) if weight else 1 / value))


def _errors(samples: list[Sample], coefficients: Sequence[mpf | float]) -> list[mpf]:
    return [weight * (_evaluate(coefficients, x) - value) for x, value, weight in samples]


def _evaluate(coefficients: Sequence[mpf | float], x: mpf) -> mpf:
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _remez(samples: list[Sample], degree: int) -> list[mpf]:
    count = degree + 2
    reference = [(2 * index + 1) * len(samples) // (2 * count) for index in range(count)]
    for _ in range(MAX_EXCHANGES):
        *coefficients, level = _equioscillate([samples[index] for index in reference])
        errors = _errors(samples, coefficients)
        reference = _alternating_peaks(errors, count)
        if len(reference) < count or max(map(abs, errors)) <= abs(level) * SETTLED:
            return coefficients
    raise ArithmeticError(f"The fit of degree {degree} did not settle")


def _equioscillate(reference: list[Sample]) -> list[mpf]:
    """The coefficients whose error has one size and alternating signs on `reference`, then that size."""
    rows = [
        [x**power for power in range(len(reference) - 1)] + [(-1) ** index / weight]
        for index, (x, _, weight) in enumerate(reference)
    ]
    return list(mpmath.lu_solve(rows, [sample.value for sample in reference]))


def _alternating_peaks(errors: list[mpf], count: int) -> list[int]:
    """Where the `count` highest peaks of alternating sign are."""

    def height(index: int) -> mpf:
        return abs(errors[index])

    def peaks_of(indices: Sequence[int]) -> list[int]:
        return [max(run, key=height) for _, run in groupby(indices, key=lambda index: errors[index] > 0)]

    peaks = peaks_of(range(len(errors)))
    while len(peaks) > count:
        # Dropping an inner peak merges its neighbours, which loses two.
        droppable = peaks if len(peaks) > count + 1 else [peaks[0], peaks[-1]]
        peaks.remove(min(droppable, key=height))
        peaks = peaks_of(peaks)
    return peaks
