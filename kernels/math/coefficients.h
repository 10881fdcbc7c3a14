// Written by scripts/coefficients/device.py. Polynomials list their lowest power first.
#pragma once

namespace tenstile::math::coefficients {

// 1 / ln 2.
constexpr float kLog2E = 1.442695f;

// ln 2.
constexpr float kLn2 = 0.6931472f;

// ln 2. The first part times an exponent is exact.
constexpr float kLn2Parts[] = {0.6933594f, -0.00021219444f};

// (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2. Error 2^-28.2.
constexpr float kExp[] = {0.49999994f, 0.16666521f, 0.041668274f, 0.008368683f, 0.0013820053f};

// The same, for bf16. Error 2^-12.9.
constexpr float kExpShort[] = {0.50390625f, 0.16662598f};

// The same as kExp, fitted to the relative error of e^r - 1. Error 2^-31.1.
constexpr float kExpm1[] = {0.5f, 0.16666666f, 0.041666493f, 0.008333544f, 0.001393234f, 0.00019763448f};

// 2^r for |r| <= 1/2. Error 2^-28.3.
constexpr float kExp2[] = {1.0f,         0.6931472f,    0.24022648f,   0.0555036f,
                           0.009618506f, 0.0013390812f, 0.00015326498f};

// The same, for bf16. Error 2^-13.1.
constexpr float kExp2Short[] = {1.0f, 0.6933594f, 0.2421875f, 0.054656982f};

// Logarithms reduce their argument to 1 + f, from here to twice this.
constexpr float kLogStart = 0.70703125f;

// (ln(1 + f) - f) / f^2. Error 2^-27.8.
constexpr float kLog[] = {-0.49999988f, 0.33333325f,  -0.2500161f, 0.20002005f,  -0.16608411f,
                          0.14180845f,  -0.13248055f, 0.12913054f, -0.076192796f};

// The same, for bf16. Error 2^-11.1.
constexpr float kLogShort[] = {-0.5019531f, 0.35058594f, -0.2241211f};

// log2(1 + f) / f - 1. Error 2^-27.0.
constexpr float kLog2[] = {0.44269505f, -0.7213475f, 0.4808965f,   -0.36068264f, 0.28861925f,
                           -0.2399512f, 0.20414408f, -0.18824568f, 0.1869545f,   -0.11654032f};

// The same, for bf16. Error 2^-11.3.
constexpr float kLog2Short[] = {0.4423828f, -0.7241211f, 0.5097656f, -0.32763672f};

// 2 / ln 2.
constexpr float kTwoLog2EParts[] = {2.8847656f, 0.0006244568f};

// (log2(1 + f) - 2 s / ln 2) / s^3 in s^2, for s = f / (2 + f). Error 2^-36.4.
constexpr float kPowLog2[] = {0.9617967f, 0.5770789f, 0.41192147f, 0.33662468f};

// The bits of 2 / pi, from that of 2^25 down. Each word starts 24 bits after the last.
constexpr unsigned kTwoOverPi[] = {0x00000028, 0x28be60db, 0xdb939105, 0x054a7f09, 0x09d5f47d,
                                   0x7d4d3770, 0x7036d8a5, 0xa5664f10, 0x10e4107f};

// pi / 2, and what that leaves.
constexpr float kHalfPi[] = {1.5707964f, -4.371139e-08f};

// (sin r - r) / r^3 in r^2. Error 2^-27.8.
constexpr float kSin[] = {-0.16666654f, 0.008332106f, -0.00019507889f};

// cos r in r^2. Error 2^-32.9.
constexpr float kCos[] = {1.0f, -0.5f, 0.041666646f, -0.0013887304f, 2.4431201e-05f};

// (tan r - r) / r^3 in r^2. Error 2^-29.3.
constexpr float kTan[] = {0.33333352f,  0.13332577f,    0.054069865f, 0.021230109f,
                          0.010972231f, -8.476979e-05f, 0.0044627613f};

// (asin x - x) / x^3 in x^2, for |x| <= 1/2. Error 2^-27.6.
constexpr float kAsin[] = {0.16666752f, 0.074953094f, 0.04546915f, 0.02418477f, 0.04215834f};

// (atan x - x) / x^3 in x^2, for |x| <= 1. Error 2^-25.8.
constexpr float kAtan[] = {-0.33333153f, 0.19993767f, -0.14211002f,  0.106657684f,
                           -0.07551656f, 0.04320463f, -0.016363094f, 0.0029193873f};

// (sinh x - x) / x^3 in x^2, for |x| <= 2. Error 2^-31.1.
constexpr float kSinh[] = {0.16666667f, 0.008333316f, 0.0001984319f, 2.74647e-06f, 2.7073105e-08f};

// Below this, tanh is a polynomial.
constexpr float kTanhSeriesEnd = 0.625f;

// (tanh x - x) / x^3 in x^2. Error 2^-27.7.
constexpr float kTanh[] = {-0.3333328f, 0.13331406f, -0.053736515f, 0.020628165f, -0.005692291f};

// The same, for bf16. Error 2^-13.2.
constexpr float kTanhShort[] = {-0.3305664f, 0.10864258f};

// erf(x) / x in x^2, for |x| <= 1. Error 2^-24.2.
constexpr float kErfNear[] = {1.1283791f,   -0.37612218f,    0.112789676f,  -0.026661292f,
                              0.004823622f, -0.00048137506f, -2.681281e-05f};

// Past this, erf rounds to 1.
constexpr float kErfSaturates = 4.0f;

// log2(erfc a) in a - 1, from 1 to there. Error 2^-27.4.
constexpr float kErfFar[] = {-2.6684167f,  -3.8072212f,   -1.2164065f,   -0.05967293f,
                             0.013892283f, -0.002330857f, 0.00018210568f};

// Past this, gelu(-a) is no normal number.
constexpr float kGeluUnderflows = 14.0f;

// u = a / (a + pivot) maps the tail onto a short interval.
constexpr float kGeluPivot = 3.0f;

// -gelu(-a) e^(a^2 / 2) / u - 1/2, in u - 1/2. Error 2^-25.6.
constexpr float kGelu[] = {0.22908369f, -1.0186642f, 0.9200713f,   -0.3780704f,   -0.16741748f,
                           0.22206962f, 0.06538543f, -0.12136298f, -0.053700414f, 0.025203211f};

// Past this, gelu(-a) is no normal bf16.
constexpr float kGeluShortUnderflows = 13.25f;

// kFixedPoint, and the log2 of the normal tail past a, times a constant. Error 2^-10.6.
constexpr float kGeluShort[] = {644.0f,       -1.1425781f,     -0.4736328f,    -0.044006348f,
                                0.005355835f, -0.00040639556f, 1.7122355e-05f, -3.041391e-07f};

// -2^f over that constant, in 1 + f. Error 2^-13.4.
constexpr float kGeluCorrection[] = {-0.0070610046f, -0.007461548f, 0.00012612343f, -0.0012187958f};

}  // namespace tenstile::math::coefficients
