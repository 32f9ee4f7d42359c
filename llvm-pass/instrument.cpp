#include "instrument.h"

#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>

#include <string>
#include <vector>

#include "back_end.h"
#include "blocks.h"
#include "dataflow.h"
#include "expressions.h"
#include "names.h"
#include "records.h"
#include "selects.h"
#include "source_path.h"
#include "spin_waits.h"
#include "traced_copy.h"

namespace foretrace::pass {
namespace {

// Adds one function to the module's table.
class Description {
 public:
  // `body` is the traced copy of `function`, or `function` itself if it has no copy.
  Description(const llvm::Function& function, llvm::Function& body,
              llvm::FunctionAnalysisManager& analyses, RuntimeModule& runtime)
      : function_(function),
        runtime_(runtime),
        loops_(analyses.getResult<llvm::LoopAnalysis>(body)),
        lowering_(body, analyses.getResult<llvm::TargetIRAnalysis>(body),
                  analyses.getResult<llvm::ScalarEvolutionAnalysis>(body)) {}

  // Adds a block to the module's table, and returns its index there. `position` is the block's
  // index among all of the function's blocks, traced or not.
  uint32_t add(const Block& block, size_t position) {
    ModuleTable& table = runtime_.table();
    const auto index = static_cast<uint32_t>(table.blocks.size());
    hooks::Block entry = block.counts;
    entry.identity = identity(position);
    entry.place = place(block.location);
    if (position == 0 && is_parallel_region())
      entry.place.function = runtime_.add_string(name_ + hooks::kParallelRegion);
    const llvm::BasicBlock* basic = block.instructions.front()->getParent();
    entry.loop = loop_index(loops_.getLoopFor(basic), index);
    if (loops_.isLoopHeader(basic) && headers_.insert(basic).second) {
      table.loops[entry.loop].header = index;
    }
    const size_t accesses = table.accesses.size();
    const size_t steps = table.steps.size();
    dataflow_.add(block);
    entry.accesses = table.accesses.size() - accesses;
    entry.steps = table.steps.size() - steps;
    table.blocks.push_back(entry);
    return index;
  }

 private:
  [[nodiscard]] bool is_parallel_region() const {
    return llvm::any_of(function_.users(), [](const llvm::User* user) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      return callee != nullptr && callee->getName() == "__kmpc_fork_call";
    });
  }

  [[nodiscard]] std::string file() const {
    const llvm::DISubprogram* scope = function_.getSubprogram();
    return scope != nullptr ? source_path(*scope) : function_.getParent()->getSourceFileName();
  }

  // Returns a hash that identifies a block. The hash does not depend on other functions, and has 53
  // bits so that a double holds it exactly.
  [[nodiscard]] uint64_t identity(size_t position) const {
    const std::string path = file();
    const llvm::StringRef owner =
        function_.hasLocalLinkage() ? llvm::sys::path::filename(path) : "";
    const llvm::StringRef symbol = function_.getName().split(".llvm.").first;
    return llvm::xxh3_64bits((owner + ":" + symbol + ":" + llvm::Twine(position)).str()) >> 11;
  }

  // Returns the function, file and line of a location. Inlined code is attributed to the function
  // that contains its source line.
  hooks::Place place(const llvm::DILocation* location) {
    if (location == nullptr) return {runtime_.add_string(name_), runtime_.add_string(file()), 0};
    const bool inlined = location->getInlinedAt() != nullptr;
    return {runtime_.add_string(inlined ? location->getScope()->getSubprogram()->getName() : name_),
            runtime_.add_string(source_path(*location->getScope())), location->getLine()};
  }

  // Returns a loop's index in the module's table, and adds the loop if it is new. `block` stands in
  // as the loop's header until the real header is added.
  uint32_t loop_index(llvm::Loop* loop, uint32_t block) {
    if (loop == nullptr) return hooks::kNoLoop;
    if (const auto known = loop_indices_.find(loop); known != loop_indices_.end()) {
      return known->second;
    }
    const uint32_t parent = loop_index(loop->getParentLoop(), block);
    std::vector<hooks::Loop>& loops = runtime_.table().loops;
    loops.push_back({place(start_of(*loop)), parent, block, dataflow_.carried_by(*loop)});
    return loop_indices_[loop] = loops.size() - 1;
  }

  static const llvm::DILocation* start_of(const llvm::Loop& loop) {
    const auto has_line = [](const llvm::DILocation* at) { return at && at->getLine() != 0; };
    if (has_line(loop.getStartLoc())) return loop.getStartLoc();
    for (const llvm::Instruction& instruction : *loop.getHeader()) {
      if (has_line(instruction.getDebugLoc())) return instruction.getDebugLoc();
    }
    return nullptr;
  }

  const llvm::Function& function_;
  RuntimeModule& runtime_;
  std::string name_ = readable_name(function_.getName());
  const llvm::LoopInfo& loops_;
  Lowering lowering_;
  Dataflow dataflow_{lowering_, loops_, runtime_};
  llvm::DenseMap<const llvm::Loop*, uint32_t> loop_indices_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> headers_;
};

struct Traced {
  const Block* block;
  uint32_t index;
  uint64_t frequency;
  bool is_hot = false;
};

// Marks the blocks that are likely to run most often as hot. Only a hot block gets an inline test
// for buffer space, which adds basic blocks. Their number is limited, because register allocation
// takes time in proportion to a function's live values times its basic blocks.
void choose_hot(std::vector<Traced>& traced) {
  constexpr size_t kMostHot = 32;
  auto order = llvm::to_vector(llvm::make_pointer_range(traced));
  llvm::stable_sort(order, [](const Traced* one, const Traced* other) {
    return one->frequency > other->frequency;
  });
  for (Traced* each : llvm::ArrayRef(order).take_front(kMostHot)) each->is_hot = true;
}

// Returns the blocks' positions in the order of the machine code, so that a replay sees which
// branches jump. A block that the back end does not know stays before the block after it.
std::vector<size_t> laid_out(const std::vector<Block>& blocks) {
  std::vector<size_t> positions(blocks.size());
  std::vector<uint64_t> places(blocks.size() + 1, UINT64_MAX);
  for (size_t nth = blocks.size(); nth-- > 0;) {
    positions[nth] = nth;
    places[nth] =
        back_ends_place(*blocks[nth].instructions.front()->getParent()).value_or(places[nth + 1]);
  }
  llvm::stable_sort(positions,
                    [&](size_t one, size_t other) { return places[one] < places[other]; });
  return positions;
}

}  // namespace

void instrument(llvm::Function& function, const Filter& filter,
                llvm::FunctionAnalysisManager& analyses, RuntimeModule& runtime) {
  const auto is_traced = [&](const Block& block) {
    return filter.traces(function.getName(), block.location);
  };
  separate_frame(function);
  if (llvm::none_of(collect_blocks(function), is_traced)) return;
  llvm::Function* copy = add_traced_copy(function, runtime);
  llvm::Function& body = copy != nullptr ? *copy : function;
  const Expressions expressions(body);
  if (copy != nullptr) branch_on_slow_selects(body, analyses.getResult<llvm::LoopAnalysis>(body));

  const std::vector<Block> blocks = collect_blocks(body);
  std::vector<Traced> traced;
  analyses.invalidate(body, llvm::PreservedAnalyses::none());
  Description description(function, body, analyses, runtime);
  const auto& loops = analyses.getResult<llvm::LoopAnalysis>(body);
  const auto& frequencies = analyses.getResult<llvm::BlockFrequencyAnalysis>(body);
  for (const size_t position : laid_out(blocks)) {
    const Block& block = blocks[position];
    const llvm::BasicBlock* basic = block.instructions.front()->getParent();
    const llvm::Loop* loop = loops.getLoopFor(basic);
    if (!is_traced(block) || (loop != nullptr && is_spin_wait(*loop))) continue;
    const auto frequency = frequencies.getBlockFreq(basic);
    traced.push_back({&block, description.add(block, position), frequency.getFrequency()});
  }
  choose_hot(traced);
  analyses.invalidate(body, llvm::PreservedAnalyses::none());

  Records records(body, copy == nullptr, runtime);
  for (const Traced& each : traced) records.add(*each.block, each.index, each.is_hot);
  expressions.rejoin();
  if (copy != nullptr) make_quick_to_compile(*copy);
  records.finish();
}

}  // namespace foretrace::pass
