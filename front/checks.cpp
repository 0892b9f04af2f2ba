#include "front/checks.h"

#include <algorithm>

#include "ir/build.h"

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

UOp with_extra_results(UOp sink, std::span<const UOp> extras) {
  Names names = sink.arg_as<Names>();
  for (size_t i = 0; i < extras.size(); ++i) {
    std::string name = fmt::format("extra_{}", names.size());
    while (std::ranges::count(sink.arg_as<Names>(), name) != 0) name += '_';
    names.push_back(name);
  }
  return sink.graph().make(Op::Sink, concatenated(sink.sources(), extras), names);
}

std::unique_ptr<Executable> compile_checked(UOp sink, std::vector<DataCheck> checks,
                                            const CompileOptions& options) {
  if (checks.empty()) return compile(sink, options);
  UOps findings;
  for (const DataCheck& check : checks) findings.push_back(check.finding);
  return std::make_unique<CheckedExecutable>(compile(with_extra_results(sink, findings), options),
                                             std::move(checks));
}

}  // namespace tenet
