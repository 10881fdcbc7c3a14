"""Writes the constants of the card's math. Run it after changing a fit below."""

from header import Header
from minimax import Polynomial, fit, fit_odd_tail, split
from mpmath import (
    asin,
    atan,
    atanh,
    cos,
    erf,
    erfc,
    exp,
    expm1,
    ln2,
    log,
    log1p,
    mpf,
    ncdf,
    pi,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    workprec,
)

# The vector unit loads an f16 with one instruction and an f32 with two.
F16_BITS = 11

# The reductions round their quotients, so they overshoot their intervals.
EXP_REACH = 1.001 * ln2 / 2
TRIGONOMETRY_REACH = mpf(0.79)

LOG_START = mpf(181) / 256
TANH_SERIES_END = mpf(0.625)
ERF_SATURATES = 4
GELU_UNDERFLOWS = 14
SHORT_GELU_UNDERFLOWS = mpf(13.25)
# Doublings that keep the normal tail a normal number up to there.
GELU_HEADROOM = 6
# `kFixedPoint` of kernels/math/exp.h.
FIXED_POINT = 512 + 127
GELU_PIVOT = 3


def add_both(header: Header, name: str, comment: str, degrees: tuple[int, int], fit_of) -> None:
    """A polynomial for f32 results, and a short one for results that are rounded to bf16."""
    header.polynomial(name, comment, fit_of(degrees[0], 24))
    header.polynomial(f"{name}Short", "The same, for bf16.", fit_of(degrees[1], F16_BITS))


def add_exponentials(header: Header) -> None:
    header.constant("kLog2E", "1 / ln 2.", 1 / ln2)
    header.constant("kLn2", "ln 2.", ln2)
    header.array("kLn2Parts", "ln 2. The first part times an exponent is exact.", split(ln2, F16_BITS, 24))
    add_both(
        header,
        "kExp",
        "(e^r - 1 - r) / r^2 for |r| <= ln(2) / 2.",
        (4, 1),
        lambda degree, bits: fit(
            lambda r: (expm1(r) - r) / r**2,
            (-EXP_REACH, EXP_REACH),
            degree,
            weight=lambda r: r**2 / exp(r),
            bits=bits,
        ),
    )
    header.polynomial(
        "kExpm1",
        "The same as kExp, fitted to the relative error of e^r - 1.",
        fit(
            lambda r: (expm1(r) - r) / r**2,
            (-EXP_REACH, EXP_REACH),
            5,
            weight=lambda r: r**2 / expm1(r),
            leading=[0.5],
        ),
    )
    add_both(
        header,
        "kExp2",
        "2^r for |r| <= 1/2.",
        (6, 3),
        lambda degree, bits: fit(lambda r: 2**r, (-0.5001, 0.5001), degree, leading=[1], bits=bits),
    )


def add_logarithms(header: Header) -> None:
    interval = (LOG_START - 1, 2 * LOG_START - 1)
    header.constant("kLogStart", "Logarithms reduce their argument to 1 + f, from here to twice this.", LOG_START)
    add_both(
        header,
        "kLog",
        "(ln(1 + f) - f) / f^2.",
        (8, 2),
        lambda degree, bits: fit(
            lambda f: (log1p(f) - f) / f**2, interval, degree, weight=lambda f: f**2 / log1p(f), bits=bits
        ),
    )
    add_both(
        header,
        "kLog2",
        "log2(1 + f) / f - 1.",
        (9, 3),
        lambda degree, bits: fit(
            lambda f: log1p(f) / ln2 / f - 1, interval, degree, weight=lambda f: f * ln2 / log1p(f), bits=bits
        ),
    )
    header.array("kTwoLog2EParts", "2 / ln 2.", split(2 / ln2, F16_BITS, 24))
    header.polynomial(
        "kPowLog2",
        "(log2(1 + f) - 2 s / ln 2) / s^3 in s^2, for s = f / (2 + f).",
        fit(
            lambda z: 2 / ln2 * (atanh(sqrt(z)) / sqrt(z) - 1) / z,
            (0, mpf(0.1717) ** 2),
            3,
            weight=lambda z: z * ln2 / 2,
        ),
    )


def add_trigonometry(header: Header) -> None:
    reach = TRIGONOMETRY_REACH
    with workprec(320):
        words = [f"{int(2 / pi * mpf(2) ** (6 + 24 * index)) % 2**32:#010x}" for index in range(9)]
    header.declare(
        "The bits of 2 / pi, from that of 2^25 down. Each word starts 24 bits after the last.",
        f"constexpr unsigned kTwoOverPi[] = {{{', '.join(words)}}};",
    )
    header.array("kHalfPi", "pi / 2, and what that leaves.", split(pi / 2, 24, 24))
    header.polynomial("kSin", "(sin r - r) / r^3 in r^2.", fit_odd_tail(sin, reach, 2))
    header.polynomial("kCos", "cos r in r^2.", fit(lambda z: cos(sqrt(z)), (0, reach**2), 4, leading=[1, -0.5]))
    header.polynomial("kTan", "(tan r - r) / r^3 in r^2.", fit_odd_tail(tan, reach, 6))
    header.polynomial("kAsin", "(asin x - x) / x^3 in x^2, for |x| <= 1/2.", fit_odd_tail(asin, mpf(0.5), 4))
    header.polynomial("kAtan", "(atan x - x) / x^3 in x^2, for |x| <= 1.", fit_odd_tail(atan, mpf(1), 7))


def add_hyperbolics(header: Header) -> None:
    header.polynomial("kSinh", "(sinh x - x) / x^3 in x^2, for |x| <= 2.", fit_odd_tail(sinh, mpf(2), 4))
    header.constant("kTanhSeriesEnd", "Below this, tanh is a polynomial.", TANH_SERIES_END)
    add_both(
        header,
        "kTanh",
        "(tanh x - x) / x^3 in x^2.",
        (4, 1),
        lambda degree, bits: fit_odd_tail(tanh, TANH_SERIES_END, degree, bits),
    )


def gelu_tail(u: mpf) -> mpf:
    a = GELU_PIVOT * u / (1 - u)
    return ncdf(-a) * exp(a**2 / 2) * (a + GELU_PIVOT)


def add_activations(header: Header) -> None:
    header.polynomial("kErfNear", "erf(x) / x in x^2, for |x| <= 1.", fit(lambda z: erf(sqrt(z)) / sqrt(z), (0, 1), 6))
    header.constant("kErfSaturates", "Past this, erf rounds to 1.", ERF_SATURATES)
    header.polynomial(
        "kErfFar",
        "log2(erfc a) in a - 1, from 1 to there.",
        fit(
            lambda t: log(erfc(t + 1), 2),
            (0, ERF_SATURATES - 1),
            6,
            weight=lambda t: ln2 * erfc(t + 1) / erf(t + 1),
        ),
    )
    last = mpf(GELU_UNDERFLOWS) / (GELU_UNDERFLOWS + GELU_PIVOT)
    header.constant("kGeluUnderflows", "Past this, gelu(-a) is no normal number.", GELU_UNDERFLOWS)
    header.constant("kGeluPivot", "u = a / (a + pivot) maps the tail onto a short interval.", GELU_PIVOT)
    header.polynomial(
        "kGelu",
        "-gelu(-a) e^(a^2 / 2) / u - 1/2, in u - 1/2.",
        fit(lambda w: gelu_tail(w + 0.5) - 0.5, (-0.5, last - 0.5), 9, weight=lambda w: 1 / gelu_tail(w + 0.5)),
    )


def add_short_gelu(header: Header) -> None:
    header.constant("kGeluShortUnderflows", "Past this, gelu(-a) is no normal bf16.", SHORT_GELU_UNDERFLOWS)
    # The three highest coefficients are held in registers, so they may be long.
    widths = [24] + 4 * [F16_BITS] + 3 * [24]
    tail = fit(lambda a: log(ncdf(-a), 2), (0, SHORT_GELU_UNDERFLOWS), 7, weight=lambda _: ln2, bits=widths)
    whole = round(tail.coefficients[0])
    header.polynomial(
        "kGeluShort",
        "kFixedPoint, and the log2 of the normal tail past a, times a constant.",
        Polynomial([FIXED_POINT + GELU_HEADROOM + whole, *tail.coefficients[1:]], tail.error),
    )
    constant = mpf(2) ** (tail.coefficients[0] - whole - GELU_HEADROOM)
    header.polynomial(
        "kGeluCorrection",
        "-2^f over that constant, in 1 + f.",
        fit(lambda m: -constant * 2 ** (m - 1), (1, 2), 3, bits=F16_BITS),
    )


if __name__ == "__main__":
    output = Header("kernels/math/coefficients.h", "tenstile::math::coefficients")
    for add in (add_exponentials, add_logarithms, add_trigonometry, add_hyperbolics, add_activations, add_short_gelu):
        add(output)
    output.write()
