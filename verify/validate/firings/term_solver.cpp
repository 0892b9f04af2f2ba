#include "verify/validate/firings/term_solver.h"

#include <algorithm>
#include <array>
#include <map>

#include "ir/arithmetic.h"
#include "ir/traverse.h"
#include "verify/smt/nodes.h"

namespace tenet {
namespace {

using smt::Encoding;

/// The solver counts its steps in nonlinear real arithmetic sparingly.
constexpr unsigned kRealLimit = 200'000;

/// The resource limit does not cover the building of their circuits.
constexpr int64_t kMostRoundings = 48;

struct Attempt {
  Encoding encoding;
  /// Tactics cost a millisecond to set up, but bit-level and IEEE arithmetic need them.
  bool uses_tactics = false;
  bool rounds_floats = false;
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
  if (bits_first) attempts.push_back({bits, uses_bits});
  if (!uses_bits || has_indices) attempts.push_back({integers});
  if (divides && !uses_bits) {
    attempts.push_back(
        {{.wrapped_integers = true, .division = Encoding::Division::Euclidean, .opaque_floats = true}, true});
  }
  if (has(is_word) && !uses_bits) attempts.push_back({bits, true});
  const bool is_small = std::ranges::count_if(nodes, rounds) <= kMostRoundings;
  if (is_small && (has(rounds) || (has_floats && uses_bits))) attempts.push_back({{}, true, true});
  return attempts;
}

}  // namespace

struct TermSolver::State {
  State(unsigned limit, std::vector<std::string>* list, SecondsLeft time)
      : resource_limit(limit), scripts(list), seconds_left(std::move(time)) {
    incremental.set("rlimit", limit);
    incremental.set("ctrl_c", false);
    expand.set("som", true);
  }

  /// Gives whether there is any.
  bool limit_time() {
    if (!seconds_left) return true;
    const int milliseconds = static_cast<int>(std::clamp(1000 * seconds_left(), 0.0, 1e9));
    context.set("timeout", std::max(milliseconds, 1));
    return milliseconds > 0;
  }

  smt::Decision check(const smt::Query& query, const z3::expr& claim, const Attempt& attempt) {
    if (!limit_time()) return {z3::unknown};
    if (claim.simplify(expand).is_true()) return {z3::unsat};
    if (attempt.uses_tactics) return smt::decide(query, claim, resource_limit, attempt.rounds_floats);
    // A check that threw has left its formula, which could make this one unsatisfiable.
    if (Z3_solver_get_num_scopes(context, incremental) > 0) incremental.reset();
    incremental.push();
    incremental.add(query.definitions() && !claim);
    smt::Decision decision{incremental.check()};
    if (decision.result == z3::sat) decision.model = incremental.get_model();
    incremental.pop();
    return decision;
  }

  /// A solution counts only if the evaluator's arithmetic agrees, since an encoding may leave an op open.
  static TermAnswer replay(UOp a, UOp b, const UOps& nodes, smt::NodeEncoder& encoder,
                           const z3::model& model) {
    TermAnswer answer{TermAnswer::Kind::Differ};
    for (const UOp node : nodes) {
      std::vector<Scalar> operands;
      for (const UOp source : node.sources()) operands.push_back(answer.values.at(source));
      const std::optional<Scalar> value =
          node.is_const()    ? node.value()
          : operands.empty() ? encoder.theory().read(model, node.dtype(), encoder.encode(node))
                             : apply(node.op(), node.dtype(), operands);
      if (!value) return {};
      answer.values.emplace(node, *value);
    }
    if (answer.values.at(a) == answer.values.at(b)) return {};
    return answer;
  }

  void keep_script(const smt::Query& query, const z3::expr& claim, bool holds) const {
    if (scripts == nullptr) return;
    scripts->push_back(fmt::format("(set-info :status {})\n{}(assert {})\n(check-sat)\n",
                                   holds ? "unsat" : "sat", query.declarations(),
                                   (query.definitions() && !claim).to_string()));
  }

  TermAnswer solve(UOp a, UOp b) {
    const UOps nodes = toposort(std::array{a, b});
    for (const Attempt& attempt : attempts_for(nodes)) {
      try {
        smt::NodeEncoder encoder(context, attempt.encoding);
        const z3::expr left = encoder.encode(a);
        const z3::expr claim = encoder.theory().same(a.dtype(), left, encoder.encode(b));
        const smt::Query& query = encoder.query();
        const smt::Decision decision = check(query, claim, attempt);
        TermAnswer answer = decision.result == z3::unsat ? TermAnswer{TermAnswer::Kind::Same}
                            : decision.model             ? replay(a, b, nodes, encoder, *decision.model)
                                                         : TermAnswer();
        if (answer.kind == TermAnswer::Kind::Undecided) continue;
        keep_script(query, claim, !decision.model);
        return answer;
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

  unsigned resource_limit;
  std::vector<std::string>* scripts;
  SecondsLeft seconds_left;
  z3::context context;
  z3::solver incremental{context, z3::solver::simple()};
  z3::params expand{context};
  std::map<std::pair<UOp, UOp>, TermAnswer> answers;
};

TermSolver::TermSolver(unsigned resource_limit, std::vector<std::string>* scripts, SecondsLeft seconds_left)
    : state_(std::make_unique<State>(resource_limit, scripts, std::move(seconds_left))) {}
TermSolver::~TermSolver() = default;

const TermAnswer& TermSolver::compare(UOp a, UOp b) {
  auto found = state_->answers.find({a, b});
  if (found == state_->answers.end())
    found = state_->answers.emplace(std::pair(a, b), state_->solve(a, b)).first;
  return found->second;
}

bool TermSolver::holds_over_reals(const std::function<z3::expr(smt::NodeEncoder&)>& state) {
  try {
    smt::NodeEncoder encoder(state_->context, {.wrapped_integers = true}, true);
    const z3::expr claim = state(encoder);
    encoder.theory().add_exponential_laws();
    if (!state_->limit_time() || smt::decide(encoder.query(), claim, kRealLimit).result != z3::unsat)
      return false;
    state_->keep_script(encoder.query(), claim, true);
    return true;
  } catch (const smt::Unsupported&) {
    return false;
  }
}

}  // namespace tenet
