#pragma once

// Rules out most attempts to match without walking a pattern. The parts of all patterns are numbered, and
// each node is marked with the parts that it may match, from the marks of its operands alone.

#include <algorithm>
#include <bitset>

#include "rules/engine/match.h"

namespace tenet {

inline constexpr size_t kTypeCount = static_cast<size_t>(DType::Void) + 1;

/// Parts of patterns of one type, as bits. Beyond 64, parts share bits, which only lets more through.
using Parts = uint64_t;

struct Marks {
  Parts parts = 0;  ///< that the node may match
  /// Of the node's Chain: the parts that a term may match, and those that two terms may.
  Parts in_a_term = 0;
  Parts in_two_terms = 0;
  uint64_t bases = 0;  ///< the bases of those terms, as a Bloom filter
  /// The id of what is left without constant factors and limits: of `x`, for `x * 2` or `x < 2`.
  uint32_t base = 0;
  bool repeats_a_base = false;
};

/// What a pattern asks of a node and of its operands' marks. It is necessary for a match, and not sufficient.
struct Outline {
  enum class Kind : uint8_t { Anything, Point, Constant, Literal, Apply, Chain };

  Kind kind = Kind::Anything;
  DType operand_type = DType::Void;  ///< of an Apply's last operand
  Op op = Op::Const;
  bool commutes = false;
  bool may_be_folded = false;  ///< an Apply that can also match a constant
  bool has_one_term = false;   ///< a Chain that can also match that term alone
  bool repeats_a_base = false;
  bool moves_a_term_last = false;   ///< a Chain whose rule does nothing to a term that is last already
  std::array<Parts, 3> operands{};  ///< of a Chain: in a term, and in two
  Scalar literal;

  bool operator==(const Outline&) const = default;
};

/// All that an Outline asks, as bits, or all that a node offers. Comparing the two is branch-free,
/// because a branch there would nearly always be mispredicted.
struct Features {
  enum Trait : uint32_t {
    IsConstant = 1U << kTypeCount,
    IsPoint = IsConstant * 2,
    RepeatsABase = IsPoint * 2
  };

  uint32_t traits;  ///< with a bit for the type of the last operand
  bool commutes;    ///< of what is asked
  Parts own;
  std::array<Parts, 3> operands;
  Parts in_a_term;
  Parts in_two_terms;
  Parts before_last_term;  ///< `in_a_term`, without a term that is the last operand

  bool covers(const Features& asked) const {
    const Parts in_order = (asked.operands[0] & ~operands[0]) | (asked.operands[1] & ~operands[1]);
    const Parts swapped = (asked.operands[0] & ~operands[1]) | (asked.operands[1] & ~operands[0]);
    return (std::min(in_order, asked.commutes ? swapped : in_order) | (asked.operands[2] & ~operands[2]) |
            (asked.traits & ~traits) | (asked.own & ~own) | (asked.in_a_term & ~in_a_term) |
            (asked.in_two_terms & ~in_two_terms) | (asked.before_last_term & ~before_last_term)) == 0;
  }
};

/// What the outline asks of a node with this op, which must be one that can match it.
Features features_asked(const Outline& outline, Op op);

class Sieve {
 public:
  /// Numbers the parts of the rule's pattern, and gives the outline of the whole.
  Outline add(const RuleInstance& rule);

  /// Sets the node's marks, and gives its features. `marks` is by node id, and must hold those of the node's
  /// operands and of the terms of its Chain.
  Features mark(UOp node, std::span<Marks> marks) const;

 private:
  struct Part {
    Features asked;
    Parts bit;
  };
  struct Numbered {
    Outline outline;
    std::bitset<kOpCount> ops;  ///< of the nodes that may match it
  };

  Outline outline_of(const Term& term, const RuleInstance& rule);
  Outline outline_of_chain(const Term& term, const RuleInstance& rule);
  Parts bit_of(const Term& term, const RuleInstance& rule);

  std::array<std::vector<Numbered>, kTypeCount> numbered_;
  std::array<std::vector<std::pair<Scalar, Parts>>, kTypeCount> literals_;
  /// The other parts, by the type and op of a node that may match them. Each comes after its own parts.
  std::array<std::array<std::vector<Part>, kOpCount>, kTypeCount> parts_;
};

}  // namespace tenet
