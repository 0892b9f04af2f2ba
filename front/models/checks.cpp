#include "front/models/checks.h"

namespace tenet {
namespace {

class CheckedExecutable final : public Executable {
 public:
  CheckedExecutable(std::unique_ptr<Executable> whole, std::vector<DataCheck> checks)
      : whole_(std::move(whole)), checks_(std::move(checks)) {}

  const std::vector<Array>& run(const Inputs& inputs) override {
    results_.clear();
    const std::vector<Array>& all = whole_->run(inputs);
    const size_t count = all.size() - checks_.size();
    for (size_t i = 0; i < checks_.size(); ++i) enforce(checks_[i], all[count + i]);
    results_.assign(all.begin(), all.end() - std::ssize(checks_));
    return results_;
  }

  std::vector<KernelTime> profile(const Inputs& inputs) override { return whole_->profile(inputs); }
  std::optional<double> device_seconds() const override { return whole_->device_seconds(); }

 private:
  std::unique_ptr<Executable> whole_;
  std::vector<DataCheck> checks_;  ///< for their messages: their nodes may be gone
  std::vector<Array> results_;
};

}  // namespace

std::unique_ptr<Executable> compile_checked(UOp sink, std::vector<DataCheck> checks,
                                            const CompileOptions& options, const ProgramCompiler& compiler) {
  std::unique_ptr<Executable> whole = compiler(with_findings(sink, checks), options);
  if (checks.empty()) return whole;
  return std::make_unique<CheckedExecutable>(std::move(whole), std::move(checks));
}

}  // namespace tenet
