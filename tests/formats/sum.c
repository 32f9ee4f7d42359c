double sum(const volatile double* values, int count) {
  double total = 0;
  for (int nth = 0; nth < count; ++nth) total += values[nth];
  return total;
}
