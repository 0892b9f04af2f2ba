#pragma once

#include "ir/core/arg.h"

namespace tenet::fuzz {

/// What generated models may hold. An empty list admits all.
struct ModelFilter {
  Names operators;  ///< globs
  Names skipped_operators;
  std::vector<DType> types;  ///< of inputs and results; shapes and positions that are stored may still be i64

  bool admits(const std::string& type) const;
  bool admits(DType type) const;
  bool is_empty() const { return operators.empty() && skipped_operators.empty() && types.empty(); }

  auto fields() const { return std::tie(operators, skipped_operators, types); }
  auto fields() { return std::tie(operators, skipped_operators, types); }
};

bool matches_any(const Names& globs, const std::string& text);

}  // namespace tenet::fuzz
