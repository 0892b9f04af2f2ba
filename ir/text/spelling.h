#pragma once

// One node as text, given the text of its sources.

#include <unordered_map>

#include "ir/core/typing.h"
#include "ir/text/text.h"

namespace tenet::text {

struct Phrase {
  static constexpr int kAtom = 100;

  std::string text;
  int precedence = kAtom;  ///< of the outermost operator
};

/// How each node is written where it is used. Constants need no entry.
using Phrases = std::unordered_map<UOp, Phrase>;

/// The expression that makes `node`.
Phrase spell(UOp node, const Phrases& sources, const PrintOptions& options);

/// The text of a source that stands where nothing implies its type.
std::string spell_operand(UOp source, const Phrases& sources);

std::string spell_type(const TensorType& type);

/// `name`, quoted unless it is a plain identifier.
std::string spell_name(std::string_view name);

/// What a Param, Var, Buffer or Range is called; of other nodes, nothing.
std::string own_name(UOp node);

}  // namespace tenet::text
