#include "tracer/decoder/pieces.h"

namespace foretrace::decoder {
namespace {

using Instructions = std::span<const Instruction>;

std::vector<Instruction> decode_block(const Located& located, Decoder& decoder) {
  const emulator::TracedBlock& block = *located.block;
  std::vector<Instruction> instructions;
  llvm::ArrayRef<TracedAccess> left = block.listed;
  for (size_t at = 0; at < block.code.size(); at += instructions.back().bytes) {
    const auto own =
        left.take_while([&](const TracedAccess& each) { return each.instruction <= at; });
    left = left.drop_front(own.size());
    instructions.push_back(decoder.decode(block.code.substr(at), located.address + at, own));
  }
  if (instructions.empty()) instructions.push_back({.address = located.address});
  instructions.back().accesses.append(left.begin(), left.end());
  return instructions;
}

// Valgrind drops a load whose value its own block does not need, and generated code may be
// replaced. So two blocks need not agree on the instructions that they share.
bool are_alike(Instructions some, Instructions others) {
  const auto is_same_access = [](const TracedAccess& one, const TracedAccess& other) {
    return one.bytes == other.bytes && one.is_store == other.is_store;
  };
  return std::ranges::equal(some, others, [&](const Instruction& one, const Instruction& other) {
    return one.bytes == other.bytes && one.form == other.form &&
           std::ranges::equal(one.accesses, other.accesses, is_same_access);
  });
}

std::vector<Instructions> split(Instructions block, const std::set<uint64_t>& cuts) {
  std::vector<Instructions> parts;
  for (size_t first = 0, end = 1; first < block.size(); ++end) {
    if (end < block.size() && !cuts.contains(block[end].address)) continue;
    parts.push_back(block.subspan(first, end - first));
    first = end;
  }
  return parts;
}

}  // namespace

Pieces cut_into_pieces(std::span<const Located> blocks, Decoder& decoder) {
  std::vector<std::vector<Instruction>> decoded;
  std::set<uint64_t> cuts;
  for (const Located& block : blocks) {
    decoded.push_back(decode_block(block, decoder));
    cuts.insert({block.address, decoded.back().back().end()});
  }
  std::map<uint64_t, Instructions> shared;
  for (const Instructions block : decoded) {
    for (const Instructions part : split(block, cuts)) shared.emplace(part.front().address, part);
  }
  Pieces pieces;
  std::map<uint64_t, uint32_t> index_at;
  for (const auto& [address, part] : shared) {
    index_at[address] = count_of(pieces.all);
    pieces.all.push_back({{part.begin(), part.end()}});
  }
  for (size_t nth = 0; nth < blocks.size(); ++nth) {
    const std::vector<Instructions> parts = split(decoded[nth], cuts);
    MachineCode::Name name{blocks[nth].block->name, index_at[blocks[nth].address], count_of(parts)};
    const auto agrees = [&](const Instructions& part) {
      const size_t index = name.first + (&part - parts.data());
      return index < shared.size() && pieces.all[index].address() == part.front().address &&
             are_alike(part, pieces.all[index].instructions);
    };
    if (blocks[nth].block->untraced > 0 || !std::ranges::all_of(parts, agrees)) {
      name = {name.hash, count_of(pieces.all), 1};
      pieces.all.push_back({decoded[nth], blocks[nth].block->untraced});
    }
    pieces.names.push_back(name);
  }
  return pieces;
}

}  // namespace foretrace::decoder
