#include "tracer/pmpi/call_path.h"

#include <unwind.h>

#include <array>
#include <span>

#include "tracer/format/json_text.h"
#include "tracer/pmpi/code_address.h"
#include "tracer/runtime/process.h"

namespace foretrace::pmpi {
namespace {

constexpr size_t kMostCallers = 8;
// This bounds the memory and the unwinding of a site, as in a recursion.
constexpr size_t kMostNodes = 1 << 14;

// Collects the stack slots of the return addresses above the frame that resumes at `first`.
struct Unwinding {
  uintptr_t first;
  bool has_begun = false;
  std::array<const uintptr_t*, kMostCallers> slots{};
  size_t count = 0;

  static _Unwind_Reason_Code step(_Unwind_Context* frame, void* erased) {
    auto& self = *static_cast<Unwinding*>(erased);
    const uintptr_t resumes = _Unwind_GetIP(frame);
    if (!self.has_begun) {
      self.has_begun = resumes == self.first;
      return _URC_NO_REASON;
    }
    // On x86-64, a call pushes its return address just below the caller's stack pointer.
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const uintptr_t* slot = reinterpret_cast<const uintptr_t*>(_Unwind_GetCFA(frame)) - 1;
    if (resumes == 0 || *slot != resumes) return _URC_END_OF_STACK;
    self.slots.at(self.count++) = slot;
    return self.count < kMostCallers ? _URC_NO_REASON : _URC_END_OF_STACK;
  }
};

}  // namespace

uint32_t CallPaths::add(const std::string& site, uint32_t alone, const void* return_address,
                        uintptr_t depth) {
  if (nodes_.size() > kMostNodes) return alone;
  Unwinding stack{reinterpret_cast<uintptr_t>(return_address)};
#ifdef __x86_64__
  runtime::sheltered([&] { _Unwind_Backtrace(Unwinding::step, &stack); });
#endif
  if (last_ == nullptr) last_ = by_depth_[depth] = &nodes_.emplace_back();
  Node* node = last_;
  std::string name = site + " <";
  std::string frames = CodeAddress(stack.first).json();
  for (const uintptr_t* slot : std::span(stack.slots).first(stack.count)) {
    const auto known = std::ranges::find_if(node->callers, [&](const Caller& caller) {
      return caller.slot == slot && caller.return_address == *slot;
    });
    node = known != node->callers.end()
               ? known->node
               : node->callers.emplace_back(Caller{slot, *slot, &nodes_.emplace_back()}).node;
    const CodeAddress caller(*slot);
    name += " " + caller.name();
    json_append(frames, caller.json());
  }
  return node->string = runtime::Process::started()->part().define_string(
             name, concat(R"(,"site":)", json_string(site), R"(,"frames":[)", frames, "]"));
}

}  // namespace foretrace::pmpi
