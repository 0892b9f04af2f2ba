#pragma once

// For tests that break a pass's result, and read what a validator says of it.

#include <gtest/gtest.h>

#include "ir/core/traverse.h"
#include "verify/validate/ledger.h"

namespace tenet::testing {

/// Each finding of a settled ledger, on a line of its own.
inline std::string lines_of(const Ledger& ledger) {
  std::string text;
  for (const Finding& finding : ledger.findings())
    text += fmt::format("{} {} {}: {}\n", finding.verdict, finding.check, finding.subject, finding.detail);
  return text;
}

/// Settles the ledger, and gives its lines.
inline std::string findings_of(Ledger& ledger) {
  ledger.settle(1);
  return lines_of(ledger);
}

/// Puts `edit(node)` in place of each node for which that is not null.
inline UOp edited(UOp root, const std::function<UOp(UOp)>& edit) {
  const UOp result = transform(root, [&](UOp node, std::span<const UOp> sources) {
    const UOp rebuilt = node.with_sources(sources);
    const UOp other = edit(rebuilt);
    return other ? other : rebuilt;
  });
  EXPECT_NE(result, root) << "the fault was not planted";
  return result;
}

inline UOp with_source(UOp node, size_t position, UOp source) {
  UOps sources(node.sources().begin(), node.sources().end());
  sources[position] = source;
  return node.with_sources(sources);
}

/// Over every kind of check.
inline Tally total_of(const Ledger& ledger) {
  Tally sum;
  for (size_t kind = 0; kind < kCheckCount; ++kind) {
    const Tally& part = ledger.tally(static_cast<Check>(kind));
    sum.proved += part.proved;
    sum.unknown += part.unknown;
    sum.refuted += part.refuted;
  }
  return sum;
}

}  // namespace tenet::testing
