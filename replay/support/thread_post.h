// The post between shards that are threads of one process.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "replay/support/interrupt.h"
#include "replay/support/mail.h"

namespace foretrace {

class MailRoom {
 public:
  explicit MailRoom(uint32_t shards) : shards_(shards) {
    for (std::vector<Box>& boxes : boxes_) boxes.resize(size_t{shards} * shards);
  }

  // The room must outlive the post.
  std::unique_ptr<Post> post(uint32_t number) { return std::make_unique<Counter>(*this, number); }

 private:
  struct alignas(64) Box {
    Mail mail;
  };

  // Two sets of boxes take turns, so that one meeting for each exchange is enough.
  class Counter final : public Post {
   public:
    Counter(MailRoom& room, uint32_t own) : Post(own, room.shards_), room_(room) {}

    void exchange() override {
      std::vector<Box>& boxes = room_.boxes_.at(++exchanges_ % 2);
      for (size_t to = 0; to < out.size(); ++to) {
        std::swap(out[to], boxes[to * out.size() + number].mail);
        out[to].clear();
      }
      room_.meet(exchanges_ * out.size());
      for (size_t from = 0; from < in.size(); ++from)
        std::swap(in[from], boxes[number * in.size() + from].mail);
    }
    void abandon() override { room_.is_abandoned_ = true; }

   private:
    MailRoom& room_;
    uint64_t exchanges_ = 0;
  };

  // Waits until `arrivals` have been counted. Waking from sleep takes longer than many windows do,
  // so a thread first keeps looking, and between looks offers its core to any thread that has none.
  void meet(uint64_t arrivals) {
    constexpr int kLooks = 4000;
    constexpr std::chrono::milliseconds kBetweenChecks(20);
    const auto all_are_here = [&] { return arrivals_ >= arrivals; };
    if (++arrivals_ == arrivals && sleepers_ > 0) {
      const std::scoped_lock held(mutex_);
      woken_.notify_all();
    }
    for (int look = 0; look < kLooks && !all_are_here(); ++look) std::this_thread::yield();
    while (!all_are_here()) {
      if (is_abandoned_) fail("another shard has failed");
      check_interrupt();
      std::unique_lock held(mutex_);
      ++sleepers_;
      woken_.wait_for(held, kBetweenChecks, all_are_here);
      --sleepers_;
    }
  }

  const uint32_t shards_;
  std::array<std::vector<Box>, 2> boxes_;
  alignas(64) std::atomic<uint64_t> arrivals_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
  std::atomic<bool> is_abandoned_ = false;
  std::mutex mutex_;
  std::condition_variable woken_;
};

}  // namespace foretrace
