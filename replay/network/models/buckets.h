// The token buckets of nodes whose messages share a limited rate. A bucket fills at that rate while
// nothing waits for it, up to the burst, and the bytes that it holds pass without waiting.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "replay/network/links.h"

namespace foretrace {

class Buckets {
 public:
  explicit Buckets(const NodeLimit& limit) : limit_(limit) {}

  // Returns how many of the bytes pass. If that is not all, the rest wait until has_passed().
  Bytes take(Node node, Bytes bytes, Time now) {
    Bucket& bucket = buckets_[node];
    if (bucket.waiting == 0) {
      const auto idle_ps = static_cast<double>((now - bucket.idle_since).count());
      bucket.taken = std::max(bucket.taken - idle_ps * limit_.bandwidth.bytes_per_ps, 0.0);
      bucket.idle_since = now;
    }
    const Bytes passing =
        std::min(bytes, static_cast<Bytes>(static_cast<double>(limit_.burst) - bucket.taken));
    bucket.taken += static_cast<double>(passing);
    if (passing < bytes) ++bucket.waiting;
    return passing;
  }

  void has_passed(Node node, Time now) {
    Bucket& bucket = buckets_[node];
    --bucket.waiting;
    bucket.idle_since = now;
  }

 private:
  struct Bucket {
    double taken = 0;
    Time idle_since{};
    uint32_t waiting = 0;
  };

  NodeLimit limit_;
  std::unordered_map<Node, Bucket> buckets_;
};

}  // namespace foretrace
