// The analytic ops on vectors of f32, with C99's special values. Each lane's result depends on that lane
// alone. exp and log and their families are within 2 ULP, pow within 8 and the rest within 4.
#pragma once

#include "cpu/math/activation.h"
#include "cpu/math/exponential.h"
#include "cpu/math/hyperbolic.h"
#include "cpu/math/logarithm.h"
#include "cpu/math/power.h"
#include "cpu/math/trigonometry.h"
