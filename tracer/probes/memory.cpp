// Measures cache and memory latency and bandwidth by working-set size, TLB misses, page faults, and
// the sizes of the core's reorder buffer and reservation station.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "tracer/probes/probe.h"

namespace foretrace::probes {
namespace {

constexpr size_t kLine = 64;
constexpr size_t kPage = 4 << 10;
constexpr size_t kHugePage = 2 << 20;
constexpr double kShortS = 3e-3;

class Pages {
 public:
  Pages(size_t bytes, bool huge)
      : mapped_(bytes + 2 * kHugePage),
        start_(mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (start_ == MAP_FAILED) {
      std::perror("foretrace: error: cannot allocate memory for a probe (see ulimit -v)");
      std::_Exit(1);
    }
    if (huge) madvise(start_, mapped_, MADV_HUGEPAGE);
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(start_, mapped_); }

  [[nodiscard]] char* data() const {
    return static_cast<char*>(start_) + (0 - reinterpret_cast<uintptr_t>(start_)) % kHugePage;
  }

 private:
  size_t mapped_;
  void* start_;
};

// Cache lines that are `spacing` bytes apart and linked in one random cycle, for pointer chasing.
// Their offsets are staggered, so that wide spacings still use all of a cache's sets.
class Ring {
 public:
  Ring(size_t lines, size_t spacing, bool huge) : pages_(lines * spacing, huge), order_(lines) {
    for (size_t nth = 0; nth < lines; ++nth) {
      order_[nth] = pages_.data() + nth * spacing + (nth + nth / 64) * kLine % spacing;
    }
    std::ranges::shuffle(order_, std::mt19937_64(lines));
    for (size_t nth = 0; nth < lines; ++nth) {
      *static_cast<void**>(order_[nth]) = order_[(nth + 1) % lines];
    }
  }
  [[nodiscard]] const std::vector<void*>& order() const { return order_; }

 private:
  Pages pages_;
  std::vector<void*> order_;
};

void* next(void* line) { return *static_cast<void* volatile*>(line); }

void load_or_store(volatile char* at, auto stores) {
  char value = stores ? 1 : *at;
  keep(value);
  if (stores) *at = value;
}

// Returns the seconds per operation after a discarded warm-up run, which would see the caches as
// the set-up left them.
template <class Run>
double settled(double each, const Run& run) {
  seconds_each(each, run, kShortS);
  return seconds_each(each, run);
}

// Times two independent chains of cache misses, with `filler(line, times)` after each miss. Stores
// one time in `seconds` for each value of `times` from 1 to `steps`.
template <class Filler>
void two_chains(const Ring& ring, size_t steps, double* seconds, const Filler& filler) {
  std::array<void*, 2> lines{ring.order().front(), ring.order()[ring.order().size() / 2]};
  for (size_t times = 1; times <= steps; ++times) {
    seconds[times - 1] = seconds_each(
        1,
        [&](uint64_t rounds) {
          auto own = lines;
          for (; rounds > 0; --rounds) {
            unrolled<2>([&](int chain) { filler(own[chain] = next(own[chain]), times); });
          }
          lines = own;
        },
        kShortS);
  }
}

}  // namespace

FORETRACE_PROBE chase(uint64_t lines, uint64_t spacing, uint64_t huge) {
  const Ring ring(lines, spacing, huge != 0);
  void* line = ring.order().front();
  // The ring is walked three times first: a large cache fills only over several passes, which take
  // longer than the warm-up run.
  constexpr uint64_t kLargestCached = 1 << 21;
  for (uint64_t step = 0; step < 3 * lines && lines < kLargestCached; ++step) line = next(line);
  return settled(16, [&](uint64_t rounds) {
    void* own = line;
    for (; rounds > 0; --rounds) unrolled<16>([&](int) { own = next(own); });
    line = own;
  });
}

// Times independent loads at ever-growing strides. The loads reach each cache line equally often if
// `lines` is a power of two.
FORETRACE_PROBE scatter(uint64_t lines, uint64_t huge) {
  const Pages pages(lines * kLine, huge != 0);
  std::memset(pages.data(), 1, lines * kLine);
  const uint64_t mask = lines * kLine - 1;
  const uint64_t growth = 0x9E3779B97F4A7C15 * kLine;
  std::array<uint64_t, 2> state{};
  return settled(8, [&, data = pages.data()](uint64_t rounds) {
    auto [position, stride] = state;
    for (; rounds > 0; --rounds) {
      unrolled<8>([&](int) {
        keep(stride += growth);
        position += stride;
        char loaded = *static_cast<volatile char*>(data + (position & mask));
        keep(loaded);
      });
    }
    state = {position, stride};
  });
}

// Times loads or stores at a constant stride. The stride is an odd number of cache lines, so that
// the accesses reach every line.
FORETRACE_PROBE stride(uint64_t bytes, uint64_t writes) {
  constexpr uint64_t kStride = 17 * kLine;
  const Pages pages(bytes, true);
  std::memset(pages.data(), 1, bytes);
  uint64_t position = 0;
  const auto run = [&](uint64_t rounds, auto stores) {
    auto* const data = static_cast<volatile char*>(pages.data());
    const uint64_t mask = bytes - 1;
    uint64_t own = position;
    for (; rounds > 0; --rounds, own += kStride) load_or_store(data + (own & mask), stores);
    position = own;
  };
  return settled(1, [&](uint64_t rounds) {
    writes != 0 ? run(rounds, std::true_type()) : run(rounds, std::false_type());
  });
}

// Times repeated passes of loads or stores over `bytes`, at a stride that reaches few cache sets.
FORETRACE_PROBE conflicts(uint64_t bytes, uint64_t stride, uint64_t writes) {
  const Pages pages(bytes, true);
  std::memset(pages.data(), 1, bytes);
  const auto pass = [=, first = static_cast<volatile char*>(pages.data())](auto stores) {
    for (volatile char* at = first; at < first + bytes; at += stride) load_or_store(at, stores);
  };
  return settled(static_cast<double>(bytes) / static_cast<double>(stride), [&](uint64_t rounds) {
    for (; rounds > 0; --rounds) writes != 0 ? pass(std::true_type()) : pass(std::false_type());
  });
}

// Times independent loads of one cache line on each of `count` pages.
FORETRACE_PROBE page_by_page(uint64_t count) {
  const Ring ring(count, kPage, false);
  return settled(static_cast<double>(count), [&](uint64_t rounds) {
    for (; rounds > 0; --rounds) std::ranges::for_each(ring.order(), next);
  });
}

// Times repeated passes of loads or stores down a matrix column. Each access is on the next page
// and in the next cache set.
FORETRACE_PROBE column(uint64_t count, uint64_t writes) {
  constexpr uint64_t kStride = kPage + kLine;
  const Pages pages(count * kStride, false);
  std::memset(pages.data(), 1, count * kStride);
  const auto pass = [=, first = static_cast<volatile char*>(pages.data())](auto stores) {
    for (volatile char* at = first; at != first + count * kStride; at += kStride) {
      load_or_store(at, stores);
    }
  };
  return settled(static_cast<double>(count), [&](uint64_t rounds) {
    for (; rounds > 0; --rounds) writes != 0 ? pass(std::true_type()) : pass(std::false_type());
  });
}

// Returns the seconds per byte of two sequential streams, which are read. The first may be written
// too. The probe runs long enough for calls from several threads to overlap.
FORETRACE_PROBE stream(uint64_t bytes, uint64_t writes, void (*ready)()) {
  const Pages pages(bytes, false);
  std::memset(pages.data(), 0, bytes);
  const size_t half = bytes / 2 / sizeof(Vector) / 4 * 4;
  auto* const first = reinterpret_cast<volatile Vector*>(pages.data());
  const auto pass = [=](auto stores) {
    for (volatile Vector* at = first; at != first + half; at += 4) {
      unrolled<8>([&](int nth) {
        Vector value = at[nth / 2 + nth % 2 * half];
        keep(value);
        if (stores && nth % 2 == 0) at[nth / 2 + nth % 2 * half] = value;
      });
    }
  };
  ready();
  return settled(2.0 * static_cast<double>(half * sizeof(Vector)), [&](uint64_t rounds) {
    for (; rounds > 0; --rounds) writes != 0 ? pass(std::true_type()) : pass(std::false_type());
  });
}

// Returns the seconds per cache line of a stream that loads each double, so that the loads and not
// the lines' bandwidth set its pace. It may also write one double of each line.
FORETRACE_PROBE busy_stream(uint64_t bytes, uint64_t writes) {
  const Pages pages(bytes, true);
  std::memset(pages.data(), 0, bytes);
  auto* const first = reinterpret_cast<volatile double*>(pages.data());
  const size_t lines = bytes / kLine / 2 * 2;
  const auto pass = [=](auto stores) {
    for (volatile double* at = first; at != first + 8 * lines; at += 16) {
      unrolled<16>([&](int nth) {
        double value = at[nth];
        keep(value);
        if (stores && nth % 8 == 7) at[nth] = value;
      });
    }
  };
  return settled(static_cast<double>(lines), [&](uint64_t rounds) {
    for (; rounds > 0; --rounds) writes != 0 ? pass(std::true_type()) : pass(std::false_type());
  });
}

// Returns the seconds per round of two streams over `bytes`, beside four over `cached` bytes. A
// round loads one line of each, and has so many µops that only the prefetcher can run far ahead.
FORETRACE_PROBE mixed_streams(uint64_t bytes, uint64_t cached) {
  // The streams are staggered, so that they do not meet in one cache set.
  constexpr size_t kStagger = 9 * kLine;
  const Pages far(bytes + kStagger, false);
  const Pages near(cached + 4 * kStagger, false);
  std::memset(far.data(), 1, bytes + kStagger);
  std::memset(near.data(), 1, cached + 4 * kStagger);
  const size_t row = cached / 4;
  size_t position = 0;
  return settled(static_cast<double>(row) / kLine, [&](uint64_t rounds) {
    for (; rounds > 0; --rounds, position = (position + row) % (bytes / 2)) {
      char* first = far.data() + position;
      for (char *at = near.data(), *end = at + row; at != end; at += kLine, first += kLine) {
        unrolled<2>([&](int nth) {
          load_or_store(first + nth * (bytes / 2 + kStagger), std::false_type());
        });
        unrolled<4>(
            [&](int nth) { load_or_store(at + nth * (row + kStagger), std::false_type()); });
        unrolled<120>([](int) { asm volatile("nop"); });
      }
    }
  });
}

// Returns the seconds per cache line of one loop that loads each double of `count` streams in turn.
FORETRACE_PROBE many_streams(uint64_t bytes, uint64_t count) {
  const Pages pages(bytes + count * kLine, false);
  std::memset(pages.data(), 1, bytes + count * kLine);
  const size_t length = (bytes / count / kLine) | 1;
  size_t line = 0;
  return settled(static_cast<double>(count), [&](uint64_t rounds) {
    for (; rounds > 0; --rounds, line = (line + 1) % length) {
      for (size_t word = 0; word < kLine; word += sizeof(double)) {
        for (size_t nth = 0; nth < count; ++nth)
          load_or_store(pages.data() + (nth * length + line) * kLine + word, std::false_type());
      }
    }
  });
}

// Returns the seconds per cache line of loads from rows of 128 lines, which are `gap` lines apart.
FORETRACE_PROBE rows(uint64_t bytes, uint64_t gap) {
  constexpr size_t kLines = 128;
  const Pages pages(bytes, false);
  std::memset(pages.data(), 1, bytes);
  const size_t pitch = (kLines + gap) * kLine;
  size_t row = 0;
  return settled(kLines, [&](uint64_t rounds) {
    for (; rounds > 0; --rounds, row = (row + 1) % (bytes / pitch)) {
      for (char *at = pages.data() + row * pitch, *end = at + kLines * kLine; at != end;
           at += kLine / 2)
        load_or_store(at, std::false_type());
    }
  });
}

// Returns the seconds per byte that memcpy copies from one half of `bytes` to the other.
FORETRACE_PROBE copy(uint64_t bytes) {
  const Pages pages(bytes, false);
  std::memset(pages.data(), 1, bytes);
  const size_t half = bytes / 2;
  return settled(static_cast<double>(half), [&](uint64_t rounds) {
    for (; rounds > 0; --rounds) {
      std::memcpy(pages.data(), pages.data() + half, half);
      asm volatile("" : : : "memory");
    }
  });
}

// Times a store and eight loads of what lies `distance` bytes after the store before it.
FORETRACE_PROBE loads_after_store(uint64_t distance) {
  const Pages pages(3 * kPage, false);
  std::memset(pages.data(), 0, 3 * kPage);
  auto* const first = reinterpret_cast<volatile double*>(pages.data());
  constexpr size_t kStores = kPage / sizeof(double);
  return settled(kStores, [=](uint64_t rounds) {
    for (; rounds > 0; --rounds) {
      for (volatile double* at = first; at != first + kStores; ++at) {
        double value = 0;
        unrolled<8>([&](int) { keep(value = at[distance / sizeof(double) - 1]); });
        *at = value + 1;
      }
    }
  });
}

// Returns the seconds per page fault: the extra time of the first write to a page over a second
// write, plus the time to release the page.
FORETRACE_PROBE page_fault(uint64_t bytes) {
  const Pages pages(bytes, false);
  madvise(pages.data(), bytes, MADV_NOHUGEPAGE);
  const auto write = [&] {
    for (size_t at = 0; at < bytes; at += kLine)
      *static_cast<volatile char*>(pages.data() + at) = 1;
  };
  const double first = seconds_of(write);
  const double again = seconds_of(write);
  const double release = seconds_of([&] { madvise(pages.data(), bytes, MADV_DONTNEED); });
  return (first - again + release) * kPage / static_cast<double>(bytes);
}

// Times a pair of cache misses with 16, 32, 48, ... filler µops after each. The misses overlap
// until the fillers fill a queue of the core. `reorder_buffer` gets the times with NOPs, which
// occupy only the reorder buffer, and `load_queue` those with loads. `scheduler` gets the times
// with fillers that depend on the miss, and so wait in the reservation station.
FORETRACE_PROBE queues(uint64_t lines, uint64_t steps, double* reorder_buffer, double* load_queue,
                       double* scheduler) {
  const Ring ring(lines, kLine, true);
  two_chains(ring, steps, reorder_buffer, [](void* /*line*/, size_t times) {
    for (; times > 0; --times) unrolled<15>([](int) { asm volatile("nop"); });
  });
  two_chains(ring, steps, load_queue, [](void* /*line*/, size_t times) {
    static volatile char cell;
    for (; times > 0; --times) unrolled<16>([](int) { load_or_store(&cell, std::false_type()); });
  });
  two_chains(ring, steps, scheduler, [](void* line, size_t times) {
    auto late = static_cast<double>(reinterpret_cast<intptr_t>(line));
    for (; times > 0; --times) {
      unrolled<16>([&](int nth) {
        keep(late);
        double made = nth % 2 ? late * late : late + late;
        keep(made);
      });
    }
  });
  return 0;
}

}  // namespace foretrace::probes
