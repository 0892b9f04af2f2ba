#include "verify/validate/firings/term_solver.h"

#include <algorithm>
#include <array>

#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"

namespace tenet {
namespace {

using smt::Encoding;
using smt::Tactic;

/// Low, because Z3 counts little of its work on nonlinear real arithmetic.
constexpr unsigned kRealLimit = 200'000;

/// Z3 builds a circuit for each op that rounds, and its resource limit does not cover that work.
constexpr int64_t kMostRoundings = 48;

struct Attempt {
  Encoding encoding;
  Tactic tactic = Tactic::Incremental;
};

bool is_one_of(UOp node, std::same_as<Op> auto... ops) { return ((node.op() == ops) || ...); }

bool rounds(UOp node) {
  if (node.op() == Op::Cast) return is_float(node.dtype()) || is_float(node[0].dtype());
  return is_float(node.dtype()) && !node.sources().empty() &&
         !is_one_of(node, Op::Where, Op::Neg, Op::Abs, Op::Max, Op::Min, Op::Bitcast);
}

/// Likeliest first.
std::vector<Attempt> attempts_for(const UOps& nodes) {
  const auto has = [&](const auto& test) { return std::ranges::any_of(nodes, test); };
  const auto is_word = [](UOp node) { return is_machine_int(node.dtype()); };
  const bool divides = has([](UOp node) {
    return is_one_of(node, Op::FloorDiv, Op::FloorMod, Op::TruncDiv, Op::TruncMod, Op::MulHi);
  });
  const bool uses_bits = has([&](UOp node) {
    return node.op() == Op::Bitcast ||
           (is_word(node) && is_one_of(node, Op::And, Op::Or, Op::Xor, Op::Threefry, Op::Dot2));
  });
  const bool has_indices = has([](UOp node) { return node.dtype() == DType::Index; });
  const bool has_floats = has([](UOp node) { return is_float(node.dtype()); });

  const Encoding integers{.wrapped_integers = true, .opaque_floats = true};
  const Encoding bits{.opaque_floats = true};
  std::vector<Attempt> attempts;
  const bool bits_first = has(is_word) && (uses_bits || (!divides && !has_indices));
  if (bits_first) attempts.push_back({bits, uses_bits ? Tactic::General : Tactic::Incremental});
  if (!uses_bits || has_indices) attempts.push_back({integers});
  if (divides && !uses_bits) {
    attempts.push_back(
        {{.wrapped_integers = true, .division = Encoding::Division::Euclidean, .opaque_floats = true},
         Tactic::General});
  }
  if (has(is_word) && !uses_bits) attempts.push_back({bits, Tactic::General});
  const bool is_small = std::ranges::count_if(nodes, rounds) <= kMostRoundings;
  if (is_small && (has(rounds) || (has_floats && uses_bits))) attempts.push_back({{}, Tactic::Floats});
  return attempts;
}

}  // namespace

void evaluate_terms(const UOps& nodes, NodeValues& values, const std::function<Scalar(UOp)>& free) {
  std::vector<Scalar> operands;
  for (const UOp node : nodes) {
    if (values.contains(node)) continue;
    operands.clear();
    for (const UOp source : node.sources()) operands.push_back(values.at(source));
    values.emplace(node, node.is_const()    ? node.value()
                         : operands.empty() ? free(node)
                                            : apply(node.op(), node.dtype(), operands));
  }
}

bool TermSolver::limit_time() {
  if (deadline_ == nullptr) return true;
  const int milliseconds = static_cast<int>(std::clamp(1000 * deadline_->seconds_left(), 0.0, 1e9));
  context().set("timeout", std::max(milliseconds, 1));
  return milliseconds > 0;
}

smt::ModelAnswer TermSolver::find_failure(const smt::Query& query, const z3::expr& claim, Tactic tactic) {
  if (!limit_time()) return {};
  z3::params expand(context());
  expand.set("som", true);
  if (claim.simplify(expand).is_true()) return {smt::Status::Unsat};
  if (tactic != Tactic::Incremental)
    return smt::Solver(context(), tactic, resource_limit_).check(query.failure_of(claim));
  if (!incremental_) incremental_.emplace(context(), tactic, resource_limit_);
  return incremental_->check(query.failure_of(claim));
}

void TermSolver::keep_script(const smt::Query& query, const z3::expr& claim, bool holds) const {
  if (scripts_ == nullptr) return;
  scripts_->push_back(fmt::format("(set-info :status {})\n{}", holds ? "unsat" : "sat",
                                  query.script(query.failure_of(claim))));
}

smt::Answer<NodeValues> TermSolver::solve(UOp a, UOp b) {
  const UOps nodes = toposort(std::array{a, b});
  for (const auto& [encoding, tactic] : attempts_for(nodes)) {
    try {
      smt::NodeEncoder encoder(context(), encoding);
      const z3::expr left = encoder.encode(a);
      const z3::expr claim = encoder.theory().same(a.dtype(), left, encoder.encode(b));
      const smt::ModelAnswer found = find_failure(encoder.query(), claim, tactic);
      if (found.is_unknown()) continue;
      NodeValues values;
      if (found.is_sat()) {
        // A solution counts only if the evaluator agrees, since an encoding may leave an op open.
        evaluate_terms(nodes, values, [&](UOp var) {
          const auto value = encoder.theory().read(*found.model, var.dtype(), encoder.encode(var));
          return value ? *value : throw smt::Unsupported("a value does not fit its type");
        });
        if (values.at(a) == values.at(b)) continue;
      }
      keep_script(encoder.query(), claim, found.is_unsat());
      return {found.status, std::move(values)};
    } catch (const smt::Unsupported&) {
      continue;
    } catch (const IndexOverflow&) {
      continue;
    } catch (const z3::exception&) {
      if (limit_time()) throw;
    }
  }
  return {};
}

const smt::Answer<NodeValues>& TermSolver::find_difference(UOp a, UOp b) {
  auto found = answers_.find({a, b});
  if (found == answers_.end()) found = answers_.emplace(std::pair(a, b), solve(a, b)).first;
  return found->second;
}

bool TermSolver::holds_over_reals(const std::function<z3::expr(smt::NodeEncoder&)>& state) {
  try {
    smt::NodeEncoder encoder(context(), {.wrapped_integers = true}, true);
    const z3::expr claim = state(encoder);
    encoder.theory().add_exponential_laws();
    if (!limit_time() ||
        !smt::Solver(context(), Tactic::General, kRealLimit).is_unsat(encoder.query().failure_of(claim)))
      return false;
    keep_script(encoder.query(), claim, true);
    return true;
  } catch (const smt::Unsupported&) {
    return false;
  }
}

}  // namespace tenet
