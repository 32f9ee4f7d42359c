// Finds the call path of an MPI call, without unwinding the stack each time.
//
// Unwinding takes microseconds, so it is done once for each path. It shows where on the stack the
// callers' return addresses lie. A later call from the same site, with the same stack pointer, only
// compares those words: if a function's return address is unchanged, then so is the place of its
// caller's. That can fail only above a frame of variable size, where a stale word may name the
// caller of an earlier call.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

namespace foretrace::pmpi {

// The paths that lead to one call site. Each has a string in the process's log.
class CallPaths {
 public:
  // `site` is the site's name and `alone` its string, which stands in where no path is found.
  uint32_t find(const std::string& site, uint32_t alone, const void* return_address) {
    const auto depth = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    if (depth != last_depth_) {
      const auto found = by_depth_.find(depth);
      last_ = found != by_depth_.end() ? found->second : nullptr;
      last_depth_ = depth;
    }
    const Node* node = last_;
    while (node != nullptr && !node->callers.empty()) node = node->caller_now();
    return node != nullptr ? node->string : add(site, alone, return_address, depth);
  }

 private:
  struct Node;
  struct Caller {
    const uintptr_t* slot;
    uintptr_t return_address;
    Node* node;
  };
  struct Node {
    std::vector<Caller> callers;
    uint32_t string = 0;

    [[nodiscard]] Node* caller_now() const {
      for (const Caller& caller : callers) {
        if (*caller.slot == caller.return_address) return caller.node;
      }
      return nullptr;
    }
  };

  uint32_t add(const std::string& site, uint32_t alone, const void* return_address,
               uintptr_t depth);

  std::deque<Node> nodes_;
  std::unordered_map<uintptr_t, Node*> by_depth_;
  uintptr_t last_depth_ = 0;
  Node* last_ = nullptr;
};

}  // namespace foretrace::pmpi
