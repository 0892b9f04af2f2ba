#pragma once

// Optimises an ONNX model by proved rules alone. docs/optimizing.md says what it does, and what it assumes.

#include <map>
#include <variant>

#include "ir/core/size.h"
#include "rules/language/rule.h"

namespace tenet::optimizer {

struct Options {
  MathMode math = MathMode::Default;
  std::vector<const Rule*> extra_rules;  ///< which the caller has proved
  std::vector<const Rule*> disabled_rules;
  /// What the named dimensions of the inputs are promised to be. Any other may have any size.
  SizeValues sizes;
  std::vector<SizeVar> ranges;
  bool checks = true;
};

/// What has been written into a model.
struct Changes {
  int64_t folded = 0;    ///< values that became constants
  int64_t repeated = 0;  ///< values that another node already gave, with no rule needed to see it
  /// How many changes each rule took part in, by its name.
  std::map<std::string, int64_t> rules;
  bool may_round = false;  ///< whether a rule that needs a licence has fired, even in vain
};

/// A run of both models on the same random inputs.
struct Trial {
  /// It is skipped if the original cannot be run.
  enum class Outcome : uint8_t { Agrees, Differs, Undecided, Skipped };

  Outcome outcome = Outcome::Skipped;
  /// The largest difference in a float output, as a share of that output's largest element.
  double error = 0;
  std::string detail;  ///< the sizes of the run; or what differs; or why nothing was decided
};

struct Report {
  /// How many nodes of each operator the main graph has.
  std::map<std::string, int64_t> operators_before;
  std::map<std::string, int64_t> operators_after;
  Changes changes;
  /// Unless the math is fast: the rules that only that would apply, and how many nodes fewer it would leave.
  std::map<std::string, int64_t> looser_rules;
  int64_t looser_saving = 0;
  std::optional<Trial> trial;  ///< if `checks`
  std::string bytes;           ///< the model, if no path was given for it
};

/// A model's path, or its bytes.
using ModelSource = std::variant<std::string, std::string_view>;

/// Writes the optimised model to `output`, or to the report if that is empty; but nowhere if the trial finds
/// a difference. Throws InputError.
Report optimize(const ModelSource& source, const std::string& output, const Options& options);

}  // namespace tenet::optimizer
