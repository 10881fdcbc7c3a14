// Written by scripts/coefficients/cpu.py. Polynomials list their lowest power first.
#pragma once

namespace tenstile::cpu::coefficients {

// ln 2. The first part times an exponent is exact.
constexpr float kLn2Parts[] = {0.69314575f, 1.4286068e-06f};

// (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2. Error 2^-26.1.
constexpr float kExp[] = {0.49999997f, 0.16666546f, 0.041667435f, 0.008366272f, 0.0013870689f};

// (2^r - 1) / r for |r| <= 1/2. Error 2^-26.2.
constexpr float kExp2[] = {0.6931472f,   0.24022649f,   0.055503674f,
                           0.009618311f, 0.0013387384f, 0.00015382083f};

// (ln(1 + f) - f) / f^2 for 1 + f within sqrt(2) of 1. Error 2^-25.0.
constexpr float kLog[] = {-0.4999999f,  0.33333945f, -0.25001776f, 0.19962241f,
                          -0.16570318f, 0.14916341f, -0.14307669f, 0.0873876f};

// log2(1 + f) / f - 1 on the same interval. Error 2^-27.0.
constexpr float kLog2[] = {0.44269505f,  -0.7213475f, 0.4808965f,   -0.36068258f, 0.2886188f,
                           -0.23995215f, 0.20415677f, -0.18825443f, 0.18686534f,  -0.11639455f};

// atanh(s) / s in s^2, for s = f / (2 + f). Error 2^-35.2.
constexpr float kAtanh[] = {1.0f, 0.3333333f, 0.20000488f, 0.14249243f, 0.121431194f};

// Pi. The first part times a count of half turns is exact.
constexpr double kPiParts[] = {0x1.921fb54000000p+1, 0x1.10b4611a62633p-29};

// (sin r - r) / r^3 in r^2, for |r| <= pi/2. Error 2^-27.2.
constexpr float kSin[] = {-0.1666666f, 0.008333069f, -0.00019809768f, 2.6060538e-06f};

// (asin x - x) / x^3 in x^2, for |x| <= 1/2. Error 2^-27.6.
constexpr float kAsin[] = {0.16666752f, 0.074953094f, 0.04546915f, 0.02418477f, 0.04215834f};

// (atan x - x) / x^3 in x^2, for |x| <= 1. Error 2^-25.8.
constexpr float kAtan[] = {-0.33333153f, 0.19993767f, -0.14211002f,  0.106657684f,
                           -0.07551656f, 0.04320463f, -0.016363094f, 0.0029193873f};

// Past this, erf rounds to 1.
constexpr float kErfSaturates = 4.0f;

// -ln(erfc a) / a - 1 up to there. Error 2^-24.6.
constexpr float kErf[] = {0.12837921f,    0.63661623f,   0.10281726f,    -0.019332347f,
                          0.00022344087f, 0.0012373915f, -0.0003754754f, 3.989602e-05f};

// Past this, gelu(-a) rounds to 0.
constexpr float kGeluUnderflows = 14.5f;

// u = a / (a + pivot) maps the tail onto a short interval.
constexpr float kGeluPivot = 2.5f;

// v = u - centre
constexpr float kGeluCentre = 0.375f;

// -gelu(-a) e^(a^2 / 2) / u is this plus v times kGelu.
constexpr float kGeluAtCentre = 0.8231227f;

// In v. Error 2^-26.0.
constexpr float kGelu[] = {-0.9939485f,  0.47718644f, 0.19149971f,  -0.19921757f, -0.1369055f,
                           0.061361913f, 0.11797852f, 0.023028377f, -0.06969378f, -0.02858356f};

}  // namespace tenstile::cpu::coefficients
