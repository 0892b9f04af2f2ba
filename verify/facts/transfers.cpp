// Proves `transfer` and `join` from the contracts of their steps, against the meaning of ops in smt::Theory.

#include "verify/facts/obligations.h"

namespace tenet::facts_proof {
namespace {

struct Signature {
  Op op;
  DType type;  ///< of the last operand
  DType result;
};

std::vector<Signature> signatures() {
  std::vector<Signature> all;
  for (const OpInfo& row : op_table()) {
    for (const DType type : value_types()) {
      if (!accepts(row.op, type)) continue;
      if (row.op != Op::Cast && row.op != Op::Bitcast) {
        all.push_back({row.op, type, has_flag(row.op, Comparison) ? DType::Bool : type});
        continue;
      }
      for (const DType target : value_types()) {
        try {
          all.push_back({row.op, type, elementwise_type(row.op, {&type, 1}, target)});
        } catch (const InputError&) {
          continue;  // no node has this signature
        }
      }
    }
  }
  return all;
}

Numbers numbers_for(const Signature& signature) {
  const auto [op, type, result] = signature;
  return is_float(result) || op == Op::And || op == Op::Or || op == Op::Xor ? Numbers::Bits
                                                                            : Numbers::Integers;
}

class TransferProof {
 public:
  TransferProof(Path& path, const Functions& functions)
      : path_(path), theory_(path.theory()), functions_(functions), steps_(path) {}

  void transfer(const Signature& signature) {
    const auto [op, type, result] = signature;
    if (is_float(result) && !is_float(type)) return convert_to_float(signature);
    for (int position = 0; position < info(op).arity; ++position)
      add_operand(op == Op::Where && position == 0 ? DType::Bool : type);
    // Facts say nothing of an integer that comes from floats or is scrambled, so any value may stand for it.
    const bool is_opaque = (is_float(type) && !is_float(result)) || op == Op::Threefry || op == Op::Dot2;
    const z3::expr value =
        is_opaque ? theory_.unknown("result", result) : theory_.apply(op, type, result, values_);
    if (!is_float(type)) choose_pairs(signature);
    set_result(result, value);
    conclude(functions_.transfer(steps_, op, result, facts_), result, value);
  }

  /// For a value that satisfies one of the facts, while some other value satisfies the other.
  void join(DType type) {
    add_operand(type);
    add_operand(type);
    const z3::expr value = values_[either_way("first") ? 0 : 1];
    set_result(type, value);
    conclude(functions_.join(steps_, facts_[0], facts_[1]), type, value);
  }

 private:
  /// Assumes nothing of the operand but that an index fits in 64 bits. The evaluator stops at a larger one,
  /// and the theory rounds the others as i64.
  void convert_to_float(const Signature& signature) {
    const auto [op, type, result] = signature;
    const DType held = type == DType::Index ? DType::I64 : type;
    facts_.push_back(steps_.any_facts(type));
    conclude(functions_.transfer(steps_, op, result, facts_), result,
             theory_.apply(op, held, result, {theory_.unknown("x", held)}));
  }

  bool either_way(std::string_view stem) {
    return path_.decide(path_.query().fresh(stem, path_.query().context().bool_sort()));
  }

  void add_operand(DType type) {
    const z3::expr& value = values_.emplace_back(theory_.unknown(fmt::format("x{}", values_.size()), type));
    Known& facts = facts_.emplace_back(steps_.any_facts(type));
    if (is_float(type)) {
      facts.maybe_nan = either_way("maybe_nan");
      if (!facts.maybe_nan) path_.suppose(!value.mk_is_nan());
    } else {
      path_.suppose(steps_.given_facts(facts, steps_.operands.emplace_back(path_.number_of(type, value))));
    }
  }

  void choose_pairs(const Signature& signature) {
    const z3::expr first = steps_.operands.front();
    // A cast to bool compares with zero, and a shift multiplies or divides by a power of two.
    if (signature.op == Op::Cast && signature.result == DType::Bool)
      steps_.operands.push_back(path_.number(0));
    steps_.pairs = {{first, steps_.operands.back()}};
    if (signature.op != Op::Shl && signature.op != Op::Shr) return;
    for (int count = 0; count < bit_width(signature.type); ++count)
      steps_.pairs.push_back({first, path_.number(Wide{1} << count)});
  }

  void set_result(DType type, const z3::expr& value) {
    if (is_float(type)) return;
    steps_.result = path_.number_of(type, value);
    steps_.exact_results = {*steps_.result};
    // The theory's term for a machine integer is the value before it wraps.
    if (value.is_int() && !z3::eq(value, *steps_.result)) steps_.exact_results.push_back(value);
  }

  void conclude(const Known& facts, DType type, const z3::expr& value) {
    path_.require(path_.query().truth(facts.dtype == type), "the facts have the result's type");
    if (!is_float(type)) {
      path_.require(steps_.shown_facts(facts, path_.number_of(type, value)),
                    "the result satisfies its facts");
    } else if (!facts.maybe_nan) {
      path_.require(!value.mk_is_nan(), "the result is not NaN");
    }
  }

  Path& path_;
  smt::Theory& theory_;
  const Functions& functions_;
  Summaries steps_;
  smt::Exprs values_;
  std::vector<Known> facts_;
};

}  // namespace

std::vector<DType> value_types() {
  std::vector<DType> types(kMachineTypes.begin(), kMachineTypes.end());
  types.push_back(DType::Index);
  return types;
}

std::vector<Obligation> transfer_obligations(const Functions& functions) {
  std::vector<Obligation> all = step_obligations(functions);
  for (const Signature& signature : signatures()) {
    all.push_back({fmt::format("transfer {}({}) -> {}", signature.op, signature.type, signature.result), [=] {
                     return Path::explore(numbers_for(signature), [&](Path& path) {
                       TransferProof(path, functions).transfer(signature);
                     });
                   }});
  }
  for (const DType type : value_types()) {
    all.push_back({fmt::format("join at {}", type), [=] {
                     return Path::explore(Numbers::Integers,
                                          [&](Path& path) { TransferProof(path, functions).join(type); });
                   }});
  }
  return all;
}

}  // namespace tenet::facts_proof
