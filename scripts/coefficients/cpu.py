"""Writes the constants of the CPU's f32 math. Run it after changing a fit below."""

from header import Header
from minimax import Polynomial, fit, fit_odd_tail, split
from mpmath import asin, atan, atanh, erfc, exp, expm1, ln2, log, log1p, mpf, ncdf, pi, sin, sqrt

# The range reductions round, so they overshoot their intervals a little.
SLACK = 1.001
ERF_SATURATES = 4
GELU_UNDERFLOWS = 14.5
# Of those tried, these two let the least rounding error through.
GELU_PIVOT = 2.5
GELU_CENTRE = 0.375


def add_exponentials(header: Header) -> None:
    reach = SLACK * ln2 / 2
    header.array("kLn2Parts", "ln 2. The first part times an exponent is exact.", split(ln2, 15, 24))
    header.polynomial(
        "kExp",
        "(e^r - 1 - r) / r^2 for |r| <= ln(2) / 2.",
        fit(lambda r: (expm1(r) - r) / r**2, (-reach, reach), 4, weight=lambda r: r**2 / expm1(r)),
    )
    header.polynomial("kExp2", "(2^r - 1) / r for |r| <= 1/2.", fit(lambda r: (2**r - 1) / r, (-0.5, 0.5), 5))


def add_logarithms(header: Header) -> None:
    interval = (sqrt(0.5) - 1, sqrt(2) - 1)
    header.polynomial(
        "kLog",
        "(ln(1 + f) - f) / f^2 for 1 + f within sqrt(2) of 1.",
        fit(lambda f: (log1p(f) - f) / f**2, interval, 7, weight=lambda f: f**2 / log1p(f)),
    )
    header.polynomial(
        "kLog2",
        "log2(1 + f) / f - 1 on the same interval.",
        fit(lambda f: log1p(f) / ln2 / f - 1, interval, 9, weight=lambda f: f * ln2 / log1p(f)),
    )
    header.polynomial(
        "kAtanh",
        "atanh(s) / s in s^2, for s = f / (2 + f).",
        fit(lambda t: atanh(sqrt(t)) / sqrt(t), (0, (3 - sqrt(8)) ** 2), 4, leading=[1]),
    )


def add_trigonometry(header: Header) -> None:
    with_short_head = split(pi, 28)[0]
    parts = f"{with_short_head.hex()}, {float(pi - with_short_head).hex()}"
    header.declare(
        "Pi. The first part times a count of half turns is exact.",
        f"constexpr double kPiParts[] = {{{parts}}};",
    )
    header.polynomial("kSin", "(sin r - r) / r^3 in r^2, for |r| <= pi/2.", fit_odd_tail(sin, SLACK * pi / 2, 3))
    header.polynomial("kAsin", "(asin x - x) / x^3 in x^2, for |x| <= 1/2.", fit_odd_tail(asin, mpf(0.5), 4))
    header.polynomial("kAtan", "(atan x - x) / x^3 in x^2, for |x| <= 1.", fit_odd_tail(atan, mpf(1), 7))


def add_erf(header: Header) -> None:
    header.constant("kErfSaturates", "Past this, erf rounds to 1.", ERF_SATURATES)
    header.polynomial(
        "kErf",
        "-ln(erfc a) / a - 1 up to there.",
        fit(
            lambda a: -log(erfc(a)) / a - 1,
            (0, ERF_SATURATES),
            7,
            weight=lambda a: a * erfc(a) / (1 - erfc(a)),
        ),
    )


def add_gelu(header: Header) -> None:
    def tail(centred: mpf) -> mpf:
        u = centred + GELU_CENTRE
        a = GELU_PIVOT * u / (1 - u)
        return ncdf(-a) * exp(a**2 / 2) * (a + GELU_PIVOT)

    last = GELU_UNDERFLOWS / mpf(GELU_UNDERFLOWS + GELU_PIVOT)
    whole = fit(tail, (-GELU_CENTRE, last - GELU_CENTRE), 10)
    at_centre, *slope = whole.coefficients
    header.constant("kGeluUnderflows", "Past this, gelu(-a) rounds to 0.", GELU_UNDERFLOWS)
    header.constant("kGeluPivot", "u = a / (a + pivot) maps the tail onto a short interval.", GELU_PIVOT)
    header.constant("kGeluCentre", "v = u - centre", GELU_CENTRE)
    header.constant("kGeluAtCentre", "-gelu(-a) e^(a^2 / 2) / u is this plus v times kGelu.", at_centre)
    header.polynomial("kGelu", "In v.", Polynomial(slope, whole.error))


if __name__ == "__main__":
    output = Header("native/cpu/math/coefficients.h", "tenstile::cpu::coefficients")
    for add in (add_exponentials, add_logarithms, add_trigonometry, add_erf, add_gelu):
        add(output)
    output.write()
