#pragma once

// What the commands that take rules share: reading them, choosing among them, and setting up the prover.

#include <string>
#include <vector>

#include "rules/shipped.h"
#include "verify/prover.h"

namespace tenet::cli {

/// Throws InputError with the errors of every file.
std::vector<Rule> read_rules(std::span<const std::string> files);

/// The part of the rule's name before the dot.
std::string_view table_of(const Rule& rule);

/// The rules, in their order, that match any of the globs. A glob that matches no full name is tried on the
/// names without their tables. Throws InputError, naming `flag`, if it matches none of those either.
std::vector<const Rule*> rules_matching(std::span<const std::string> globs,
                                        std::span<const Rule* const> rules, std::string_view flag);

/// What `--disable` names, among the shipped rules and the user's own.
std::vector<const Rule*> rules_to_disable(std::span<const std::string> globs, std::span<const Rule> own = {});

/// The flags that `prove` and `infer` share.
struct ProverFlags {
  std::vector<std::string> only;
  double timeout = ProverOptions().timeout;
  unsigned jobs = 0;
  bool no_cache = false;

  /// Both throw InputError.
  ProverOptions options() const;
  std::vector<Rule> select(std::span<const Rule> rules) const;
};

}  // namespace tenet::cli
