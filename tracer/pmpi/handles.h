// What the recorder knows of MPI's handles of one kind.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace foretrace::pmpi {

// True under MPI_THREAD_MULTIPLE. At lower levels the program itself keeps its calls apart.
inline std::atomic<bool> calls_overlap = false;

class Guard {
 public:
  explicit Guard(std::mutex& mutex) : lock_(mutex, std::defer_lock) {
    if (calls_overlap.load(std::memory_order_relaxed)) lock_.lock();
  }

 private:
  std::unique_lock<std::mutex> lock_;
};

// The one object of its type. Never destroyed: a program may call MPI from its exit handlers.
template <class Object>
[[gnu::always_inline]] inline Object& the() {
  static auto* const object = new Object;
  return *object;
}

// An entry stays where it is until its handle is added again.
template <class Handle, class Entry>
class Handles {
 public:
  Entry* find(const Handle& handle) {
    const Guard guard(mutex_);
    const auto found = entries_.find(handle);
    return found != entries_.end() ? &found->second : nullptr;
  }
  // For an entry that another thread may replace before this one is done with it.
  std::optional<Entry> copy_of(const Handle& handle) {
    const Guard guard(mutex_);
    const auto found = entries_.find(handle);
    if (found == entries_.end()) return std::nullopt;
    return found->second;
  }
  Entry& add(const Handle& handle, Entry entry) {
    const Guard guard(mutex_);
    return entries_.insert_or_assign(handle, std::move(entry)).first->second;
  }
  void forget(const Handle& handle) {
    const Guard guard(mutex_);
    entries_.erase(handle);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Handle, Entry> entries_;
};

}  // namespace foretrace::pmpi
