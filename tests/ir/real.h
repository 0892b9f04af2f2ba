#pragma once

#include <mpfr.h>

#include <algorithm>
#include <cmath>

#include "ir/core/scalar.h"

namespace tenet::testing {

/// An MPFR number, as the yardstick for a float type.
class Real {
 public:
  explicit Real(double value = 0, mpfr_prec_t precision = 128) {
    mpfr_init2(value_, precision);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  ~Real() { mpfr_clear(value_); }
  Real(const Real&) = delete;
  Real& operator=(const Real&) = delete;

  mpfr_ptr get() { return value_; }

  /// The nearest value of `type`, ties to even. It is exactly representable, so Scalar rounds nothing.
  Scalar rounded(DType type) const {
    Real steps(0, mpfr_get_prec(value_));
    mpfr_div_2si(steps.value_, value_, ulp_exponent(type), MPFR_RNDN);
    mpfr_rint(steps.value_, steps.value_, MPFR_RNDN);
    mpfr_mul_2si(steps.value_, steps.value_, ulp_exponent(type), MPFR_RNDN);
    const double value = mpfr_get_d(steps.value_, MPFR_RNDN);
    const bool overflows = std::abs(value) >= std::ldexp(1.0, greatest_exponent(type) + 1);
    return Scalar::from_double(type, overflows ? std::copysign(HUGE_VAL, value) : value);
  }

  /// How far `value` is from this number, in units of the last place that this number has in its type.
  /// A wrong sign is infinitely far, and so is anything else where this number is 0, infinite or NaN.
  double ulps_to(Scalar value) const {
    const double x = value.as_double();
    if (!mpfr_regular_p(value_) || !std::isfinite(x)) return value == rounded(value.dtype()) ? 0 : HUGE_VAL;
    if (std::signbit(x) != (mpfr_signbit(value_) != 0)) return HUGE_VAL;
    Real distance;
    mpfr_sub_d(distance.value_, value_, x, MPFR_RNDN);
    mpfr_div_2si(distance.value_, distance.value_, ulp_exponent(value.dtype()), MPFR_RNDN);
    return std::abs(mpfr_get_d(distance.value_, MPFR_RNDN));
  }

 private:
  static int greatest_exponent(DType type) { return (1 << (exponent_bits(type) - 1)) - 1; }

  mpfr_exp_t ulp_exponent(DType type) const {
    const mpfr_exp_t exponent = mpfr_regular_p(value_) ? mpfr_get_exp(value_) - 1 : 0;
    return std::max<mpfr_exp_t>(exponent, 1 - greatest_exponent(type)) - fraction_bits(type);
  }

  mpfr_t value_;
};

}  // namespace tenet::testing
