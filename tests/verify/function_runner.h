#pragma once

#include <fmt/ranges.h>

#include "verify/replay/execution.h"

namespace tenet::testing {

/// Runs one call of a `fn` as it is written. Any argument may be poison.
class FunctionRunner {
 public:
  /// In `call`, the arguments are `x0`, `x1` and so on.
  FunctionRunner(const std::string& preamble, const std::string& call, std::span<const DType> types) {
    std::vector<std::string> uses;
    for (const DType type : types) uses.push_back(fmt::format("is_poison(x{}:{})", uses.size(), type));
    const std::string text =
        fmt::format("{}\ntable t for {} with poison\nr: {} => is_poison(value) let value = {}", preamble,
                    types[0], fmt::join(uses, " or "), call);
    rules_ = parse_rules({"runner", text});
  }

  /// Nothing stands for poison.
  Behaviour run(std::span<const std::optional<Scalar>> arguments) const {
    const RuleInstance& instance = rules_[0].instances()[0].as_written();
    Assignment assignment{.variables = std::vector<Assigned>(instance.variables.size())};
    for (int i = 0; i < std::ssize(arguments); ++i) {
      assignment.variables[i].values = {
          arguments[i].value_or(Scalar::from_int(instance.variables[i].dtype, 1))};
      assignment.variables[instance.effects->poison_flags.at(i)].values = {Scalar::from_bool(!arguments[i])};
    }
    return Execution(instance, assignment).run(instance.lets[0].value);
  }

 private:
  std::vector<Rule> rules_;
};

}  // namespace tenet::testing
