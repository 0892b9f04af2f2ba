// Queries as standard SMT-LIB, for other solvers.

#include <set>
#include <unordered_map>

#include "verify/smt/query.h"

namespace tenet::smt {
namespace {

/// Puts an unknown function in place of each `fp.to_ieee_bv`, which only Z3 has, and says that `to_fp` undoes
/// it.
class StandardForm {
 public:
  explicit StandardForm(z3::context& context) : context_(context) {}

  z3::expr of(const z3::expr& formula) {
    collect(formula);
    if (from_.empty()) return formula;
    z3::expr whole = formula;
    for (const z3::expr& law : laws_) whole = whole && law;
    return whole.substitute(from_, to_);
  }

  const std::string& declarations() const { return declarations_; }

 private:
  /// Gives whether the term holds a bound variable.
  bool collect(const z3::expr& term) {
    if (term.is_var()) return true;
    if (const auto known = is_open_.find(term.id()); known != is_open_.end()) return known->second;
    bool is_open = term.is_quantifier() && collect(term.body());
    for (unsigned i = 0; term.is_app() && i < term.num_args(); ++i) is_open |= collect(term.arg(i));
    if (term.is_app() && term.decl().decl_kind() == Z3_OP_FPA_TO_IEEE_BV) replace(term, is_open);
    return is_open_[term.id()] = is_open;
  }

  void replace(const z3::expr& bits, bool is_open) {
    const z3::sort type = bits.arg(0).get_sort();
    const z3::expr value = is_open ? context_.constant("any!float", type) : bits.arg(0);
    const z3::expr law = value.mk_to_ieee_bv().mk_from_ieee_bv(type) == value;
    laws_.push_back(is_open ? z3::forall(value, law) : law);
    if (!replaced_.insert(bits.decl().id()).second) return;
    const std::string name = "bits." + std::to_string(replaced_.size());
    const z3::func_decl function = context_.function(name.c_str(), type, bits.get_sort());
    declarations_ += function.to_string() + "\n";
    from_.push_back(bits.decl());
    to_.push_back(function(context_.variable(0, type)));
  }

  z3::context& context_;
  std::unordered_map<unsigned, bool> is_open_;
  std::set<unsigned> replaced_;
  z3::func_decl_vector from_{context_};
  z3::expr_vector to_{context_};
  Exprs laws_;
  std::string declarations_;
};

}  // namespace

std::string Query::script(const z3::expr& formula) const {
  StandardForm standard(context_);
  const std::string assertion = standard.of(formula).to_string();
  std::string text = standard.declarations();
  for (const auto& [name, symbol] : symbols_) text += symbol.to_string() + "\n";
  return text + "(assert " + assertion + ")\n(check-sat)\n";
}

}  // namespace tenet::smt
