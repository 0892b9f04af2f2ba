#include "passes/link.h"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "ir/core/traverse.h"
#include "ir/eval/math.h"
#include "passes/kernel_graph.h"
#include "passes/origin_tracker.h"

namespace tenet {
namespace {

constexpr size_t kMostKernelsNamed = 3;

std::string described(UOp node) {
  const DType operand = node.sources().back().dtype();
  if (node.op() == Op::Cast) return fmt::format("`cast` from {} to {}", operand, node.dtype());
  return fmt::format("`{}` on {}", node.op(), operand);
}

/// A variable of which as much is known as of `value`, since that decides which rules can lower its user.
UOp stand_in(UOp value, size_t position) {
  if (value.is_const()) return value;
  VarArg variable{fmt::to_string(position), value.dtype()};
  if (is_integer(value.dtype()) && value.facts().fits(DType::I64)) {
    variable.min = static_cast<int64_t>(value.facts().lo);
    variable.max = static_cast<int64_t>(value.facts().hi);
  }
  return value.graph().make(Op::Var, {}, variable);
}

UOp on_stand_ins(Op op, std::span<const UOp> operands, const Arg& arg = {}) {
  UOps sources;
  for (const UOp operand : operands) sources.push_back(stand_in(operand, sources.size()));
  return operands[0].graph().make(op, sources, arg);
}

/// The op that a node performs, by itself. Null if it performs none.
UOp bare_op(UOp node) {
  if (has_flag(node.op(), Elementwise)) return on_stand_ins(node.op(), node.sources(), node.arg());
  if (node.op() != Op::Fold) return {};
  const auto kind = node.arg_as<ReduceKind>();
  return kind == ReduceKind::Dot ? on_stand_ins(Op::Fma, UOps{node[1], node[2], node})
                                 : on_stand_ins(combiner(kind), UOps{node, node[1]});
}

/// Empty if the target runs the op, whole or in parts.
std::string refusal_of(UOp op, PassContext& context) {
  const Support support = support_of(op, context.target());
  if (support == Support::Native) return "";
  if (support == Support::Refused) return fmt::format("{}, which it refuses", described(op));
  const UOp parts = context.select_cheap_ops(has_flag(op.op(), Transcendental) ? inline_math(op) : op);
  for (const UOp part : toposort(parts)) {
    if (!has_flag(part.op(), Elementwise) || support_of(part, context.target()) == Support::Native) continue;
    if (described(part) == described(op))
      return fmt::format("{}, which no enabled rule lowers", described(op));
    return fmt::format("{}, which needs {}", described(op), described(part));
  }
  return "";
}

/// `known` caches `refusal_of` from one kernel to the next.
std::set<std::string> refusals_in(UOp kernel, std::unordered_map<UOp, std::string>& known,
                                  PassContext& context) {
  std::set<std::string> problems;
  for (const UOp node : toposort(kernel)) {
    const UOp op = bare_op(node);
    if (context.target().support(node.dtype()) == Support::Refused) {
      problems.insert(fmt::format("the type {}, which it refuses", node.dtype()));
    } else if (op && context.target().support(op.sources().back().dtype()) != Support::Refused) {
      const auto [entry, is_new] = known.try_emplace(op);
      if (is_new) entry->second = refusal_of(op, context);
      if (!entry->second.empty()) problems.insert(entry->second);
    }
  }
  return problems;
}

}  // namespace

void link(UOp kernel_graph, PassContext& context, const OriginTracker* tracker) {
  OriginTracker::ByCall origins;
  if (tracker != nullptr) origins = tracker->origins_of_calls(kernel_graph);
  std::unordered_map<UOp, std::string> by_op;
  std::unordered_map<UOp, std::set<std::string>> by_kernel;
  std::map<std::string, std::set<std::string>> refused;  // for each problem, what its kernels compute
  for (const UOp call : calls_of(kernel_graph)) {
    if (!by_kernel.contains(call[0])) by_kernel[call[0]] = refusals_in(call[0], by_op, context);
    std::set<std::string> problems = by_kernel.at(call[0]);
    const auto buffers = std::ssize(call.sources()) - 1;
    const int limit = context.target().buffer_limit;
    if (buffers > limit) problems.insert(fmt::format("{} buffers, where it takes {}", buffers, limit));
    for (const std::string& problem : problems) {
      const std::string nodes = summary_of(origins[call]);
      refused[problem].insert(fmt::format("{}{}{}", type_of(call[1]), nodes.empty() ? "" : " for ", nodes));
    }
  }

  std::string lines;
  for (const auto& [problem, results] : refused) {
    Names named(results.begin(), results.end());
    if (named.size() > kMostKernelsNamed) {
      named.resize(kMostKernelsNamed);
      named.push_back(fmt::format("and {} more", results.size() - kMostKernelsNamed));
    }
    lines += fmt::format("\n  {} (computing {})", problem, fmt::join(named, ", "));
  }
  if (!lines.empty()) fail("the target cannot run this program:{}", lines);
}

Support support_of(UOp node, const Target& target) {
  const DType from = node.sources().back().dtype();
  const DType to = node.dtype();
  if (target.support(to) == Support::Refused) return Support::Refused;
  const Support support = target.support(node.op(), from);
  const bool skips_f32 = node.op() == Op::Cast && from != to &&
                         ((is_half(to) && from != DType::F32) || (is_half(from) && to != DType::F32));
  return support == Support::Native && skips_f32 ? Support::Decomposed : support;
}

}  // namespace tenet
