#include "front/checks.h"

#include <algorithm>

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

void enforce(const DataCheck& check, const Array& finding) {
  const Scalar value = finding.at(0);
  if (value.as_int() == kNothingWrong) return;
  fail("{}{}{}", check.opening, check.closing.empty() ? "" : value.to_string(), check.closing);
}

std::unique_ptr<Executable> compile_checked(UOp sink, std::vector<DataCheck> checks,
                                            const CompileOptions& options) {
  if (checks.empty()) return compile(sink, options);
  UOps results(sink.sources().begin(), sink.sources().end());
  Names names = sink.arg_as<Names>();
  for (const DataCheck& check : checks) {
    std::string name = fmt::format("check_{}", results.size());
    while (std::ranges::count(sink.arg_as<Names>(), name) != 0) name += '_';
    names.push_back(name);
    results.push_back(check.finding);
  }
  return std::make_unique<CheckedExecutable>(compile(sink.graph().make(Op::Sink, results, names), options),
                                             std::move(checks));
}

}  // namespace tenet
