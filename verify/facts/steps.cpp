// Proves that each step of ir/analysis/transfer.h keeps its contract.

#include <utility>

#include "verify/facts/obligations.h"

namespace tenet::facts_proof {
namespace {

/// Always true: two multiples of `period` are equal, or at least that far apart. The solver proves this at
/// once, but does not think of it.
z3::expr spaced(const z3::expr& period, const z3::expr& j, const z3::expr& k) {
  const z3::expr gap = period * j - period * k;
  return gap == 0 || (gap >= period && gap >= -period) || (gap <= period && gap <= -period);
}

/// The solver can check `value == modulus * k + remainder` for a given k, but cannot find that k. So each
/// premise names its own k, and the proof computes the conclusion's from those, as a witness.
class StepProof : public Contracts {
 public:
  StepProof(Path& path, const Functions& functions) : Contracts(path), functions_(functions) {}

  void bounds(Op op) {
    const Bounds a = any_bounds();
    const Bounds b = any_bounds();
    const Bounds result = op == Op::Mul ? functions_.product(a, b)
                          : op == Op::FloorDiv || op == Op::TruncDiv
                              ? functions_.quotient(a, b, op == Op::FloorDiv)
                              : functions_.remainder(a, b, op == Op::FloorMod);
    if (op == Op::FloorMod || op == Op::TruncMod) {
      const z3::expr quotient =
          path_.exact(op == Op::FloorMod ? Op::FloorDiv : Op::TruncDiv, values_.x, values_.y);
      path_.suppose(spaced(values_.y, quotient, path_.number(0)));
      path_.suppose(spaced(values_.y, quotient, path_.exact(Op::FloorDiv, term(a.lo), term(b.lo))));
    }
    keep(of_bounds(op, a, b, result, values_));
  }

  void high_product(int width) {
    const Bounds a = any_bounds();
    const Bounds b = any_bounds();
    keep(of_high_product(a, b, width, functions_.high_product(a, b, width), values_));
  }

  void residue_of(DType type) {
    const Known facts = any_facts(type);
    witness_ = periods({facts.modulus, facts.remainder}, values_.x);
    keep(of_residue_of(facts, functions_.residue_of(facts), values_.x));
  }

  void exact_residue(Op op) {
    const Residue a = any_residue();
    const Residue b = any_residue();
    const Residue result = functions_.exact_residue(op, a, b);
    const z3::expr j = periods(a, values_.x);
    const z3::expr k = periods(b, values_.y);
    const auto share = [&](const z3::expr& multiple) {
      return path_.cofactor(multiple, term(result.modulus));
    };
    const z3::expr ma = term(a.modulus);
    const z3::expr mb = term(b.modulus);
    switch (op) {
      case Op::Neg: witness_ = -j; break;
      case Op::Add: witness_ = j * share(ma) + k * share(mb); break;
      case Op::Sub: witness_ = j * share(ma) - k * share(mb); break;
      case Op::Mul:
        witness_ =
            j * k * share(ma * mb) + j * share(ma * term(b.remainder)) + k * share(mb * term(a.remainder));
        break;
      case Op::FloorMod:
      case Op::TruncMod:
        witness_ = j * share(ma) -
                   path_.exact(op == Op::FloorMod ? Op::FloorDiv : Op::TruncDiv, values_.x, values_.y) *
                       (k * share(mb) + share(term(b.remainder)));
        break;
      default: witness_ = j;
    }
    keep(of_exact_residue(op, a, b, result, values_));
  }

  void shared_residue(bool of_first) {
    const Residue a = any_residue();
    const Residue b = any_residue();
    const Residue& held = of_first ? a : b;
    const Residue result = functions_.shared_residue(a, b);
    witness_ = periods(held, values_.x) * path_.cofactor(term(held.modulus), term(result.modulus));
    if (!of_first)
      witness_ = witness_ - path_.cofactor(term(a.remainder) - term(b.remainder), term(result.modulus));
    keep(of_shared_residue(a, b, held, result, values_.x));
  }

  void excludes_zero() {
    const Residue residue = any_residue();
    keep(of_excludes_zero(residue, functions_.excludes_zero(residue)));
  }

  void wrapped(DType type) {
    const Bounds bounds = any_bounds();
    const Residue residue = any_residue();
    const Known result = functions_.wrapped(type, bounds, residue);
    const z3::expr modulus = term(result.modulus);
    const int width = bit_width(type);
    const z3::expr& exact = values_.x;
    // Whatever `exact` wraps to differs from it by some number of turns.
    const z3::expr turns = type == DType::Index ? path_.number(0) : path_.unknown("turns");
    witness_ = periods(residue, exact) * path_.cofactor(term(residue.modulus), modulus) +
               path_.exact(Op::FloorDiv, term(residue.remainder), modulus);
    for (int bits = 1; bits <= width; ++bits) {
      const z3::expr share = path_.cofactor(path_.number(Wide{1} << bits), modulus);
      if (!share.is_numeral()) witness_ = witness_ - turns * path_.number(Wide{1} << (width - bits)) * share;
    }
    const z3::expr value = exact - turns * path_.number(Wide{1} << width);
    const z3::expr count = std::exchange(witness_, path_.unknown("periods"));
    const Contract contract = of_wrapped(type, bounds, residue, result, exact, value);
    path_.suppose(contract.premise);
    // The bounds are tightened to the residue, so that comes first, and then its witness is of no more use.
    path_.require(modulus == 1 || value == modulus * count + term(result.remainder),
                  "the result has its residue");
    path_.learn(shown({result.modulus, result.remainder}, value));
    const Known all = SymbolicTransfer::of_type(type);
    for (const Bounds& loose : {bounds, Bounds{all.lo, all.hi}}) {
      const z3::expr remainder = term(result.remainder);
      path_.suppose(
          spaced(modulus, witness_, -path_.exact(Op::FloorDiv, remainder - term(loose.lo), modulus)));
      path_.suppose(
          spaced(modulus, witness_, path_.exact(Op::FloorDiv, term(loose.hi) - remainder, modulus)));
    }
    keep(contract);
  }

  void spacing() {
    path_.require(spaced(path_.unknown("period"), values_.x, values_.y), "multiples are spaced");
  }

 private:
  z3::expr term(const Integer& x) const { return x.on(path_); }

  z3::expr periods(const Residue& residue, const z3::expr& value) {
    return path_.query().remember("periods", {term(residue.modulus), term(residue.remainder), value},
                                  [&] { return smt::Exprs{path_.unknown("k")}; })[0];
  }

  z3::expr given(const Residue& residue, const z3::expr& value) override {
    return value == term(residue.modulus) * periods(residue, value) + term(residue.remainder);
  }

  z3::expr shown(const Residue& residue, const z3::expr& value) override {
    return term(residue.modulus) == 1 || value == term(residue.modulus) * witness_ + term(residue.remainder);
  }

  void keep(const Contract& contract) {
    path_.suppose(contract.premise);
    path_.require(contract.conclusion, "the result satisfies the contract");
  }

  const Functions& functions_;
  Pair values_{path_.unknown("x"), path_.unknown("y")};
  z3::expr witness_ = path_.number(0);
};

}  // namespace

std::vector<Obligation> step_obligations(const Functions& functions) {
  std::vector<Obligation> all;
  const auto add = [&](const std::string& name, auto step, auto... arguments) {
    all.push_back({"step " + name, [=] {
                     return Path::explore(Numbers::Integers, [&](Path& path) {
                       (StepProof(path, functions).*step)(arguments...);
                     });
                   }});
  };
  for (const Op op : {Op::Mul, Op::FloorDiv, Op::TruncDiv, Op::FloorMod, Op::TruncMod})
    add(fmt::format("bounds of {}", op), &StepProof::bounds, op);
  for (const int width : {8, 16, 32, 64})
    add(fmt::format("bounds of mulhi at {} bits", width), &StepProof::high_product, width);
  for (const OpInfo& row : op_table()) {
    if (accepts(row.op, DType::U64) && !has_flag(row.op, Comparison) && row.op != Op::Where)
      add(fmt::format("residue of {}", row.op), &StepProof::exact_residue, row.op);
  }
  add("shared residue, of the first", &StepProof::shared_residue, true);
  add("shared residue, of the second", &StepProof::shared_residue, false);
  add("multiples are spaced", &StepProof::spacing);
  add("excludes zero", &StepProof::excludes_zero);
  for (const DType type : value_types()) {
    if (is_float(type)) continue;
    add(fmt::format("residue of facts at {}", type), &StepProof::residue_of, type);
    add(fmt::format("wrapped to {}", type), &StepProof::wrapped, type);
  }
  return all;
}

}  // namespace tenet::facts_proof
