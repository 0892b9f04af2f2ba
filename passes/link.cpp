#include "passes/link.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "ir/core/traverse.h"
#include "ir/eval/math.h"
#include "passes/kernel_graph.h"

namespace tenet {
namespace {

constexpr size_t kMostKernelsNamed = 3;

std::string op_name(UOp node) {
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

class Linker {
 public:
  explicit Linker(PassContext& context) : context_(context), target_(context.target()) {}

  void resolve(UOp call) {
    const auto [entry, is_new] = kernels_.try_emplace(call[0]);
    if (is_new) entry->second = refusals_in(call[0]);
    std::set<std::string> problems = entry->second;
    const auto buffers = std::ssize(call.sources()) - 1;
    if (buffers > target_.buffer_limit)
      problems.insert(fmt::format("{} buffers, where it takes {}", buffers, target_.buffer_limit));
    for (const std::string& problem : problems) refused_[problem].insert(format_as(type_of(call[1])));
  }

  void finish() const {
    if (refused_.empty()) return;
    std::string lines;
    for (const auto& [problem, results] : refused_) {
      Names named(results.begin(), results.end());
      if (named.size() > kMostKernelsNamed) {
        named.resize(kMostKernelsNamed);
        named.push_back(fmt::format("and {} more", results.size() - kMostKernelsNamed));
      }
      lines += fmt::format("\n  {} (computing {})", problem, fmt::join(named, ", "));
    }
    fail("the target cannot run this program:{}", lines);
  }

 private:
  std::set<std::string> refusals_in(UOp kernel) {
    std::set<std::string> problems;
    for (const UOp node : toposort(kernel)) {
      const UOp op = bare_op(node);
      if (target_.support(node.dtype()) == Support::Refused) {
        problems.insert(fmt::format("the type {}, which it refuses", node.dtype()));
      } else if (op && target_.support(op.sources().back().dtype()) != Support::Refused) {
        const auto [entry, is_new] = ops_.try_emplace(op);
        if (is_new) entry->second = refusal_of(op);
        if (!entry->second.empty()) problems.insert(entry->second);
      }
    }
    return problems;
  }

  /// Empty if the target runs it, whole or in parts.
  std::string refusal_of(UOp op) {
    const Support support = support_of(op, target_);
    if (support == Support::Native) return "";
    if (support == Support::Refused) return fmt::format("{}, which it refuses", op_name(op));
    const UOp parts = context_.select_cheap_ops(has_flag(op.op(), Transcendental) ? inline_math(op) : op);
    for (const UOp part : toposort(parts)) {
      if (!has_flag(part.op(), Elementwise) || support_of(part, target_) == Support::Native) continue;
      if (op_name(part) == op_name(op)) return fmt::format("{}, which no enabled rule lowers", op_name(op));
      return fmt::format("{}, which needs {}", op_name(op), op_name(part));
    }
    return "";
  }

  PassContext& context_;
  const Target& target_;
  std::unordered_map<UOp, std::set<std::string>> kernels_;
  std::unordered_map<UOp, std::string> ops_;
  std::map<std::string, std::set<std::string>> refused_;  ///< for each problem, what its kernels compute
};

}  // namespace

void link(UOp kernel_graph, PassContext& context) {
  Linker linker(context);
  for (const UOp call : calls_of(kernel_graph)) linker.resolve(call);
  linker.finish();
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
