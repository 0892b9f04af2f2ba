// Each claim of the op table is written as a rule, and put to the prover.

#include "ir/eval/arithmetic.h"
#include "verify/facts/obligations.h"
#include "verify/prover/prover.h"

namespace tenet::facts_proof {
namespace {

Obligation law(std::string_view claim, DType type, const std::string& body) {
  const std::string text = fmt::format("table op_table for {}\nlaw: {}\n", type, body);
  return {fmt::format("{} at {}", claim, type), [text]() -> Ruling {
            const std::vector<Rule> rules = parse_rules({"op_table.rules", text});
            // Long enough that only the resource limit, which repeats, decides.
            const Judgement judgement = prove_rules(rules, {.timeout = 3600, .threads = 1}).at(0);
            if (judgement.verdict == Verdict::Proved) return {};
            return {judgement.verdict == Verdict::Refuted ? Verdict::Refuted : Verdict::Unknown,
                    describe(rules[0], judgement)};
          }};
}

void add_laws(Op op, DType type, std::vector<Obligation>& all) {
  if (has_flag(op, Commutative))
    all.push_back(law(fmt::format("{} commutes", op), type, fmt::format("{0}(x, y) => {0}(y, x)", op)));
  if (is_associative(op, type)) {
    all.push_back(law(fmt::format("{} associates", op), type,
                      fmt::format("{0}({0}(x, y), z) => {0}(x, {0}(y, z))", op)));
  }
  const std::optional<Scalar> neutral = has_flag(op, Associative) ? neutral_element(op, type) : std::nullopt;
  if (neutral)
    all.push_back(
        law(fmt::format("neutral element of {}", op), type, fmt::format("{}(x, {}) => x", op, *neutral)));
}

}  // namespace

std::vector<Obligation> op_table_obligations() {
  using enum ReduceKind;
  std::vector<Obligation> all;
  for (const DType type : value_types()) {
    for (const OpInfo& row : op_table()) {
      if (accepts(row.op, type)) add_laws(row.op, type, all);
    }
    for (const ReduceKind kind : {Sum, Product, Maximum, Minimum, Dot}) {
      const Op op = combiner(kind);
      if (!accepts(kind == Dot ? Op::Fma : op, type) || !neutral_element(op, type)) continue;
      // A float sum starts from +0, which turns -0 into +0 and changes nothing else.
      all.push_back(law(fmt::format("identity of {}", kind), type,
                        fmt::format("{}(x, {}) => x{}", op, identity(kind, type),
                                    op == Op::Add && is_float(type) ? " needs no_signed_zeros" : "")));
    }
  }
  return all;
}

}  // namespace tenet::facts_proof
