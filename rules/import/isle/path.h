#pragma once

// One way through an ISLE rule: the instructions that it has matched and built, and what it has assumed of
// their constants. The search changes it and undoes each change, so it is never copied.

#include <llvm/ADT/STLFunctionalExtras.h>

#include <deque>

#include "rules/import/importer.h"
#include "rules/import/isle/clif.h"

namespace tenet::isle {

/// An SSA value of the program that is being rewritten.
struct Node {
  enum class Kind : uint8_t { Unknown, Constant, Instruction, Alias, Built };

  ClifType type;
  Kind kind = Kind::Unknown;
  const Signature* signature = nullptr;  ///< of an Instruction
  std::vector<int> operands;             ///< of an Instruction; of an Alias, the node that it is
  std::optional<Scalar> literal;         ///< of a Constant that the pattern has fixed
  std::string_view name;                 ///< that the rule gives to it, or to its constant
  std::string text;                      ///< of a constant that the rule has Built
  bool is_number = false;                ///< whether that text is a float, rather than bits
};

/// What an ISLE expression gives.
struct Datum {
  enum class Kind : uint8_t {
    Opaque,       ///< such as a block
    Type,         ///< `type`
    Variant,      ///< of an enum: `text`
    Literal,      ///< a number that has no type yet: `known`, as an i128
    Number,       ///< or a bool or a float: `text`, of `dtype`
    Value,        ///< `node`
    Instruction,  ///< the same, at the root of a rule about side effects. Its pattern names no type.
    Vector,       ///< a vector constant, as long as `type`, that repeats the u64 `text`
  };

  Kind kind = Kind::Opaque;
  ClifType type;
  DType dtype = DType::Void;
  std::string text;  ///< in the rule language, with `$N;` for the constant of node N and `$Nb;` for its bits
  std::optional<Scalar> known;
  /// Of a Number: the Constant whose value it is, if any, and whether that was read as signed.
  int node = -1;
  bool is_signed_view = false;
};

Datum number(Scalar value);

using Next = llvm::function_ref<void()>;

class Path {
 public:
  /// Follows aliases.
  int resolved(int node) const;
  Node& operator[](int node) { return nodes_[resolved(node)]; }
  const Node& operator[](int node) const { return nodes_[resolved(node)]; }
  bool reaches(int from, int node) const;

  /// These call `next` with the change in place.
  void with_node(Node node, llvm::function_ref<void(int)> next);
  void with_changed(int node, Node changed, Next next);
  void assuming(const std::string& condition, Next next);
  /// Takes each side that the assumptions so far leave open.
  void branch(const Datum& condition, Next on_true, Next on_false);

  /// The rule that this path stands for. With no result, it claims that the path is never taken.
  ImportedCase as_case(int root, std::optional<int> result, std::string_view fault) const;

 private:
  std::deque<Node> nodes_;
  std::vector<std::string> assumptions_;
};

}  // namespace tenet::isle
