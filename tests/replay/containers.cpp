// The core's containers beside their plain twins, on seeded random operations.
#include <iostream>
#include <map>
#include <queue>
#include <random>

#include "replay/network/models/level_queue.h"
#include "replay/support/divisor.h"
#include "replay/support/event_queue.h"
#include "replay/support/fifo.h"
#include "replay/support/id_table.h"
#include "replay/support/packing.h"
#include "replay/support/radix_sort.h"
#include "replay/support/small_vector.h"
#include "replay/support/sum.h"

namespace {

using namespace foretrace;
using Random = std::mt19937_64;

constexpr uint32_t kSteps = 200'000;

// Of any magnitude up to so many bits.
uint64_t any_size(Random& random, unsigned bits) { return random() >> (63 - random() % bits); }
// The containers grow and shrink in turns.
bool adds(Random& random, uint32_t step) { return random() % 5 < (step / 9000 % 2 == 0 ? 3 : 2); }

bool event_queue(Random& random) {
  EventQueue<uint32_t> queue;
  std::multimap<uint64_t, uint32_t> twin;
  uint64_t now = 0;
  for (uint32_t step = 0; step < kSteps; ++step) {
    if (twin.empty() || adds(random, step)) {
      const uint64_t key = now + any_size(random, step % 100 == 0 ? 50 : 14);
      queue.push(key, step);
      twin.emplace(key, step);
      continue;
    }
    now = twin.begin()->first;
    if (queue.next() != now || queue.pop() != twin.begin()->second) return false;
    twin.erase(twin.begin());
    if (twin.empty() && queue.next() != EventQueue<uint32_t>::kEmpty) return false;
  }
  return true;
}

// Whole terms below 2^53, times powers of two that are close enough for the twin to be exact.
bool sum(Random& random) {
  std::vector<double> terms(1000);
  for (uint32_t step = 0; step < 200; ++step) {
    const int least = static_cast<int>(random() % 400) - 200;
    Wide twin = 0;
    for (double& term : terms) {
      const uint64_t whole = any_size(random, 52);
      const int shift = static_cast<int>(random() % 60);
      twin += Wide{whole} << shift;
      term = std::ldexp(static_cast<double>(whole), least + shift);
    }
    const auto total = [&] {
      std::ranges::shuffle(terms, random);
      Sum all;
      for (const double term : terms) all += term;
      return all.value();
    };
    const double exact = std::ldexp(static_cast<double>(twin), least);
    if (std::abs(total() - exact) > exact * 0x1p-51) return false;
    terms.front() = std::ldexp(1.0, least + static_cast<int>(step));
    if (const double first = total(); first != total()) return false;
  }
  return true;
}

bool radix(Random& random) {
  using Item = std::pair<uint32_t, uint32_t>;
  const auto key = [](const Item& item) { return item.first; };
  std::vector<Item> spare;
  for (uint32_t step = 0; step < 300; ++step) {
    const auto largest = static_cast<uint32_t>(any_size(random, 32));
    std::vector<Item> items(step);
    for (Item& item : items) item = {random() & largest, random()};
    std::vector<Item> twin = items;
    std::ranges::stable_sort(twin, {}, key);
    radix_sort(std::span(items), key, largest, spare);
    if (items != twin) return false;
  }
  return true;
}

bool divisor(Random& random) {
  for (uint32_t step = 0; step < kSteps; ++step) {
    const auto by = std::max(static_cast<uint32_t>(any_size(random, 32)), 1U);
    const auto any = static_cast<uint32_t>(any_size(random, 32));
    for (const uint32_t number : {any, any / by * by, any / by * by - 1, ~0U}) {
      if (number / Divisor(by) != number / by || number % Divisor(by) != number % by) return false;
    }
  }
  return true;
}

bool id_table(Random& random) {
  IdTable table;
  std::vector<bool> twin(4000);
  for (uint32_t step = 0; step < kSteps; ++step) {
    const auto id = static_cast<uint32_t>(random() % twin.size());
    const uint32_t hash = id / 3 * 2654435761U;
    IdTable::Entry& entry = table.find(hash, [&](uint32_t other) { return other == id; });
    if (entry.id != (twin[id] ? id : kNone)) return false;
    twin[id] ? table.erase(entry) : table.put(entry, {hash, id});
    twin[id].flip();
  }
  return true;
}

bool fifo(Random& random) {
  Fifo<uint32_t> ring;
  std::queue<uint32_t> twin;
  for (uint32_t step = 0; step < kSteps; ++step) {
    if (ring.empty() != twin.empty()) return false;
    if (twin.empty() || adds(random, step)) {
      ring.push(step);
      twin.push(step);
      continue;
    }
    if (ring.pop() != twin.front()) return false;
    twin.pop();
  }
  return true;
}

// The outer vector moves them as it grows.
bool small_vector(Random& random) {
  LargeVector<SmallVector<uint32_t, 3>> vectors;
  std::vector<std::vector<uint32_t>> twins;
  for (uint32_t step = 0; step < kSteps; ++step) {
    if (step % 4 == 0) {
      vectors.emplace_back();
      twins.emplace_back();
    }
    const size_t nth = random() % twins.size();
    vectors[nth].push_back(step);
    twins[nth].push_back(step);
  }
  return std::ranges::equal(vectors, twins, std::ranges::equal);
}

// Levels span more octaves than the queue has bands for, and rise as other links fill.
bool level_queue(Random& random) {
  std::vector<Room> rooms(3000);
  for (Room& room : rooms)
    room = {1 + static_cast<double>(any_size(random, 30)), static_cast<uint32_t>(random() % 4)};
  const auto level_of = [](const Room& room) { return room.rising > 0 ? room.level() : 1e300; };
  bool is_in_order = true;
  LevelQueue().take_all(rooms, [&](uint32_t link, double level) {
    is_in_order &=
        level == rooms[link].level() && level == level_of(std::ranges::min(rooms, {}, level_of));
    rooms[link].rising = 0;
    if (Room& other = rooms[random() % rooms.size()]; other.rising > 0) --other.rising;
    return true;
  });
  return is_in_order && std::ranges::max(rooms, {}, &Room::rising).rising == 0;
}

bool packed_times(Random& random) {
  std::vector<Time> times{{}, Time{-1}, Time{(1U << 31) - 1}, Time{1U << 31}, kNever};
  while (times.size() < kSteps) times.emplace_back(any_size(random, 63));
  times.emplace_back();
  Packer packer;
  packer(times);
  std::vector<Time> read;
  Unpacker unpacker(packer.bytes());
  unpacker(read);
  return read == times && unpacker.at_end();
}

}  // namespace

int main() {
  const std::map<const char*, bool (*)(Random&)> checks{
      {"EventQueue", event_queue},   {"Divisor", divisor},        {"Sum", sum},
      {"radix_sort", radix},         {"IdTable", id_table},       {"Fifo", fifo},
      {"SmallVector", small_vector}, {"LevelQueue", level_queue}, {"Packer", packed_times}};
  for (const auto& [name, agrees] : checks) {
    Random random(checks.size());
    std::cout << name << (agrees(random) ? " agrees\n" : " differs\n");
  }
}
