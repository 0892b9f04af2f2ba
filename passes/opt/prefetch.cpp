#include "passes/opt/prefetch.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "rules/engine/linear_form.h"

namespace tenet {
namespace {

constexpr int64_t kPrefetchBytes = 64;
constexpr int64_t kMostLinesPerTrip = 4;

/// A stage that uses no loop gets a buffer of its own.
bool is_in_memory(UOp buffer) {
  return in_space(buffer, Space::Argument) || (buffer.op() == Op::Stage && buffer.free_ranges().empty());
}

/// Nothing unless the loops other than `around` fill most of a run of elements.
std::optional<Block> block_of(UOp access, UOp range, const UOps& around, PassContext& context) {
  std::optional<LinearForm> offset = linear_form(context.simplify(flat_offset(access)));
  if (!offset) return std::nullopt;
  const auto is_around = [&](UOp loop) { return std::ranges::count(around, loop) > 0; };
  LinearForm first{.constant = offset->constant};
  LinearForm within;
  UOps inner_loops;
  for (const auto& summand : offset->summands) {
    const UOp atom = summand.atom;
    if (!find_all(atom, Op::Load).empty()) return std::nullopt;
    const bool is_outer = std::ranges::all_of(atom.free_ranges(), is_around);
    if (!is_outer && (atom.op() != Op::Range || summand.coefficient < 0)) return std::nullopt;
    (is_outer ? first : within).summands.push_back(summand);
    if (!is_outer) inner_loops.push_back(atom);
  }
  const Wide span = facts_of(within).hi + 1;
  const UOp start = to_node(access.graph(), first);
  if (span > kMaxElements || static_cast<double>(span) > 2 * trip_count(inner_loops) ||
      !start.depends_on(range) || !start.facts().fits(DType::I64))
    return std::nullopt;
  return Block{access[0], context.simplify(substitute(start, {{range, range + 1}})),
               static_cast<int64_t>(span)};
}

}  // namespace

std::vector<Block> upcoming_blocks(UOp binder, UOp range, PassContext& context) {
  const std::span<const UOp> loops = binder.bound_ranges();
  const UOps around =
      concatenated(binder.free_ranges(), {loops.begin(), std::ranges::find(loops, range) + 1});
  std::vector<Block> blocks;
  int64_t largest = 0;
  for (const UOp access : find_all(binder, Op::Index)) {
    if (!access.depends_on(range) || !is_in_memory(access[0])) continue;
    const std::optional<Block> block = block_of(access, range, around, context);
    const auto repeats = [&](const Block& other) {
      return other.buffer == block->buffer && other.first == block->first;
    };
    if (!block || std::ranges::any_of(blocks, repeats)) continue;
    largest = std::max(largest, blocks.emplace_back(*block).bytes());
  }
  std::erase_if(blocks, [&](const Block& block) { return 4 * block.bytes() < largest; });
  return blocks;
}

UOp with_prefetches(UOp binder, std::span<const Block> blocks, const UOps& pace) {
  const size_t body = binder.op() == Op::Fold ? 1 : 0;
  const UOps nodes = own_nodes(binder[body]);
  const auto carrier = std::ranges::find_if(
      nodes, [&](UOp node) { return node.op() == Op::Load && node.depends_on(pace.back()); });
  const UOps in_scope = concatenated(binder.free_ranges(), binder.bound_ranges());
  const auto is_in_scope = [&](UOp range) { return std::ranges::count(in_scope, range) > 0; };
  if (carrier == nodes.end() || !std::ranges::all_of(pace, is_in_scope)) return binder;

  Graph& graph = binder.graph();
  UOp value = *carrier;
  for (const Block& block : blocks) {
    UOp offset = block.first;
    int64_t part = block.elements;
    for (const UOp range : pace) offset = offset + range * (part = ceil_div(part, range.extent()));
    const int64_t line = kPrefetchBytes / byte_size(block.buffer.dtype());
    if (part > kMostLinesPerTrip * line || !std::ranges::all_of(offset.free_ranges(), is_in_scope)) continue;
    for (int64_t at = 0; at < part; at += line)
      value =
          graph.make(Op::Prefetch, {graph.make(Op::Address, {block.buffer, offset + at}, int64_t{1}), value});
  }
  UOps sources(binder.sources().begin(), binder.sources().end());
  sources[body] = substitute(sources[body], {{*carrier, value}});
  return binder.with_sources(sources);
}

}  // namespace tenet
