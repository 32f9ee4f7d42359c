// Prices European options by the Black-Scholes formula: much arithmetic on little data.
// Usage: black_scholes [OPTIONS [PASSES]]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

struct Option {
  double spot;
  double strike;
  double rate;
  double volatility;
  double years;
  double price;
};

double normal_below(double x) { return 0.5 * std::erfc(-x / std::sqrt(2.0)); }

double call_price(const Option& option) {
  const double spread = option.volatility * std::sqrt(option.years);
  const double discounted = option.strike * std::exp(-option.rate * option.years);
  const double d1 = std::log(option.spot / discounted) / spread + spread / 2;
  return option.spot * normal_below(d1) - discounted * normal_below(d1 - spread);
}

}  // namespace

int main(int argc, char** argv) {
  const long count = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 100000;
  const long passes = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 10;
  if (count < 1) {
    std::fprintf(stderr, "usage: black_scholes [OPTIONS [PASSES]]\n");
    return 2;
  }
  std::vector<Option> options;
  options.reserve(count);
  for (long i = 0; i < count; ++i) {
    options.push_back({100, 100 + static_cast<double>(i % 40), 0.05, 0.2, 1, 0});
  }
  for (long pass = 0; pass < passes; ++pass) {
    for (Option& option : options) option.price = call_price(option);
  }
  std::printf("black_scholes: the first option costs %.4f\n", options.front().price);
  return 0;
}
