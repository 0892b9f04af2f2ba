#pragma once

// Rules out most attempts to match without walking a pattern. The parts of all patterns are numbered, and
// each node is marked with the parts that it may match, from the marks of its operands alone.

#include <bitset>

#include "rules/match.h"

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
struct Sketch {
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

  bool operator==(const Sketch&) const = default;
};

/// A node with its marks, and the parts that its operands may match.
struct MarkedNode {
  UOp node;
  Marks marks;
  Parts before_last_term = 0;  ///< `in_a_term`, without a term that is the last operand
  UOp constant;                ///< behind the node, if there is one
  DType operand_type = DType::Void;
  std::array<Parts, 3> operands{};

  /// Unless the sketch allows something else in its place, the node must have the sketch's op.
  bool fits(const Sketch& sketch) const;
};

class Sieve {
 public:
  /// Numbers the parts of the rule's pattern, and gives the sketch of the whole.
  Sketch add(const RuleInstance& rule);

  /// `marks` is by node id, and must hold those of the node's operands, and of the terms of its Chain.
  MarkedNode mark(UOp node, std::span<const Marks> marks) const;

 private:
  struct Part {
    Sketch sketch;
    Parts bit;
  };
  struct Numbered {
    Sketch sketch;
    std::bitset<kOpCount> ops;  ///< of the nodes that may match it
  };

  Sketch sketch_of(const Term& term, const RuleInstance& rule);
  Sketch sketch_of_chain(const Term& term, const RuleInstance& rule);
  Parts bit_of(const Term& term, const RuleInstance& rule);

  std::array<std::vector<Numbered>, kTypeCount> numbered_;
  /// By the type and op of a node that may match them. Each comes after its own parts.
  std::array<std::array<std::vector<Part>, kOpCount>, kTypeCount> parts_;
};

inline bool MarkedNode::fits(const Sketch& sketch) const {
  const auto has = [](Parts present, Parts wanted) { return (wanted & ~present) == 0; };
  const auto& [first, second, third] = sketch.operands;
  switch (sketch.kind) {
    case Sketch::Kind::Apply:
      if (node.op() != sketch.op) return static_cast<bool>(constant);
      return operand_type == sketch.operand_type &&
             ((has(operands[0], first) && has(operands[1], second) && has(operands[2], third)) ||
              (sketch.commutes && has(operands[1], first) && has(operands[0], second)));
    case Sketch::Kind::Chain:
      if (node.op() != sketch.op) return has(marks.parts, first);
      return has(sketch.moves_a_term_last ? before_last_term : marks.in_a_term, first) &&
             has(marks.in_two_terms, second) && (marks.repeats_a_base || !sketch.repeats_a_base);
    case Sketch::Kind::Literal: return constant && constant.value() == sketch.literal;
    case Sketch::Kind::Constant: return static_cast<bool>(constant);
    case Sketch::Kind::Point: return node.facts().is_point() && !node.is_const();
    default: return true;
  }
}

}  // namespace tenet
