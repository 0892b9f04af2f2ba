#include "api/cli/model.h"

namespace tenet::cli {

Status optimize_model(const OptimizeFlags& flags) {
  OptimizeOptions options = flags.optimize;
  options.dims = read_dims(flags.dimensions);
  if (!flags.rule_files.empty()) options.rules = Rules::load_all(flags.rule_files);
  const Optimization result = optimize(flags.path, flags.output, options);

  fmt::print("{}", result.text);
  write_report(flags.report,
               {{"nodes", {{"before", result.nodes_before}, {"after", result.nodes_after}}},
                {"operators", {{"before", result.operators_before}, {"after", result.operators_after}}},
                {"folded", result.folded},
                {"repeated", result.repeated},
                {"rules", result.rules},
                {"fast", {{"saving", result.fast_saving}, {"rules", result.fast_rules}}},
                {"check",
                 {{"outcome", to_string(result.check)},
                  {"error", result.check_error},
                  {"detail", unless_empty(result.check_detail)}}}});
  if (result.check == Optimization::Check::Differs) return Status::Wrong;
  return result.check == Optimization::Check::Undecided ? Status::Undecided : Status::Ok;
}

}  // namespace tenet::cli
