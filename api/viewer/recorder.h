#pragma once

#include "api/library/toolkit/validator.h"
#include "api/viewer/drawings.h"

namespace tenet::viewer {

/// Writes down one compilation that has `check_stages`. It must come after the validators among the
/// observers, so that each step's obligations are there when the step ends.
class Recorder final : public Observer {
 public:
  Recorder(Trace& trace, api::Validator& validator, UOp program);

  /// Keeps what was under way when the compilation failed.
  void abandon();

  void rule_fired(const Rule& rule, UOp before, UOp after) override;
  void rule_applied(const Rule& rule) override { count_use(rule); }
  void linked() override { add_step("link"); }
  void stages_hoisted(UOp call, UOp state) override;
  void kernel_rendered(UOp kernel, const ProgramSpec& program) override;
  void memory_planned(UOp kernel_graph, const MemoryPlan& plan) override;
  void pass_finished(std::string_view pass, UOp result, Stage stage) override;

 private:
  size_t count_use(const Rule& rule);
  cli::Json& add_step(std::string_view name);
  void draw(cli::Json& step, UOp sink);
  TextId text_of(UOp root);
  /// Gives it the steps whose kernel was not yet known.
  cli::Json& claim_steps(UOp kernel);

  Trace& trace_;
  api::Validator& validator_;
  Drawings drawings_;
  size_t part_ = 0;  ///< a program on several devices is compiled in parts
  std::vector<size_t> unclaimed_;
  std::unordered_map<const Rule*, size_t> rules_;
  std::unordered_map<UOp, size_t> kernels_;
  std::unordered_map<UOp, TextId> printed_;
};

}  // namespace tenet::viewer
