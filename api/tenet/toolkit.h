#pragma once

// All that the `tenet` command does. The simplifier is here, and the rest in the headers below.

#include <tenet/driver.h>
#include <tenet/fuzz.h>

namespace tenet::api {

struct Rewrite {
  std::string rule;
  std::string before;
  std::string after;
};

struct SimplifyOptions {
  std::vector<std::string> variables = {};  ///< each NAME[:TYPE][=MIN..MAX]
  std::optional<Rules> rules = {};          ///< proved, and then tried before the shipped ones
  Math math = Math::Default;
  bool lower = false;                            ///< goes on to the ops that a machine has
  std::vector<std::string> disabled_rules = {};  ///< globs, as for Rules::select
  bool trace = true;                             ///< whether the steps are written down
  bool profile = false;
  /// Is given each step that is written down, even if the rewriting then fails.
  std::function<void(const Rewrite&)> on_step = {};
  /// Is given each of `variables` that the expression does not use.
  std::function<void(const std::string& name)> on_unused = {};
};

struct RuleProfile {
  std::string rule;
  int64_t attempts;
  int64_t firings;
  double seconds;
};

struct Simplified {
  std::string result;
  std::vector<Rewrite> steps;
  std::string type = {};                  ///< as in "i32" or "index"
  std::vector<RuleProfile> profile = {};  ///< the most attempted first
};

/// Rewrites one scalar expression, as `tenet simplify` does.
Simplified simplify(const std::string& expression, const SimplifyOptions& options = {});

}  // namespace tenet::api
