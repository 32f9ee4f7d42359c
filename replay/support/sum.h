// A floating-point sum that is bit for bit independent of the order of its terms, based on Demmel
// and Nguyen's binned sums.
//
// Each term is split at fixed exponents into 64-bit digits. Digits at the same place are added as
// integers, without carries into the next place, and only the three highest places are kept.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace foretrace {

using Wide = __uint128_t;

class Sum {
 public:
  // Adds a term, which must not be negative.
  void operator+=(double term) {
    const auto bits = std::bit_cast<uint64_t>(term);
    const int exponent = static_cast<int>(bits >> kFractionBits & 0x7FF);
    if (exponent == 0) return;
    constexpr uint64_t kOne = uint64_t{1} << kFractionBits;
    const Wide two_digits = Wide{bits % kOne + kOne} << exponent % kDigitBits;
    const int place = exponent / kDigitBits + 1;
    for (; highest_ < place; ++highest_) digits_ = {0, digits_[0], digits_[1]};
    const int below = highest_ - place;
    if (below < kPlaces) digits_[below] += two_digits >> kDigitBits;
    if (below + 1 < kPlaces) digits_[below + 1] += static_cast<uint64_t>(two_digits);
  }

  void operator+=(const Sum& other) {
    for (; highest_ < other.highest_; ++highest_) digits_ = {0, digits_[0], digits_[1]};
    for (int nth = 0, below = highest_ - other.highest_; below < kPlaces; ++nth, ++below)
      digits_[below] += other.digits_[nth];
  }

  void multiply(double factor) {
    const double product = factor * value();
    *this = {};
    *this += product;
  }

  [[nodiscard]] double value() const {
    double sum = 0;
    for (int below = kPlaces - 1; below >= 0; --below) {
      sum += std::ldexp(static_cast<double>(digits_[below]),
                        kDigitBits * (highest_ - below) - kBias - kFractionBits);
    }
    return sum;
  }

 private:
  static constexpr int kFractionBits = 52;
  static constexpr int kBias = 1023;
  static constexpr int kDigitBits = 64;
  static constexpr int kPlaces = 3;

  std::array<Wide, kPlaces> digits_{};
  int highest_ = 0;
};

}  // namespace foretrace
