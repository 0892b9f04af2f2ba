#pragma once

// Random expressions of the rule language, as text.

#include "fuzz/generate/random.h"
#include "fuzz/rules/rule_draft.h"

namespace tenet::fuzz {

/// Mostly small. Otherwise it is a special value, or one at which arithmetic wraps or rounds.
Scalar random_constant(Random& random, DType type);

/// Another type of the same family, and most often a narrow one, which is quick to prove.
DType similar_type(Random& random, DType type);

class Phrases {
 public:
  /// What an expression may mention, besides literals.
  enum class Leaves : uint8_t {
    New,        ///< variables that the pattern is to gain
    Bound,      ///< the pattern's scalars and tensors
    Constants,  ///< the pattern's constants
  };

  Phrases(Random& random, RuleDraft& draft, Leaves leaves)
      : random_(random), draft_(draft), leaves_(leaves) {}

  std::string literal(DType type) { return fmt::format("({})", random_constant(random_, type)); }
  /// A variable if there is one of the type, and else a literal.
  std::string variable(DType type);
  std::string any(DType type, int depth);
  /// One op of this type, of which `operand` is an operand. With `may_convert` it may give another type.
  std::string around(const std::string& operand, DType type, bool may_convert = false);
  /// One movement op, named op or reduction of a tensor, with new lists and operands.
  std::string moved(const std::string& tensor);
  /// A reduction with a new extent.
  std::string reduced(const std::string& counter, const std::string& body, DType type);

 private:
  std::string whole_op(const std::string& tensor);
  Op op_for(DType type, bool may_compare);

  Random& random_;
  RuleDraft& draft_;
  Leaves leaves_;
};

/// The elementwise ops, other than conversions and `where`, that take this type.
std::vector<Op> ops_taking(DType type);

}  // namespace tenet::fuzz
