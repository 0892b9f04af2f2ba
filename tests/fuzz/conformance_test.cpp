#include "fuzz/campaign/conformance.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "backends/driver/backend.h"
#include "fuzz/triage/reproducer.h"
#include "tests/fuzz/faulty.h"
#include "tests/support/effort.h"

namespace tenet::fuzz {
namespace {

const GpuChoice kSimulator{.simulate = true};

std::vector<std::string> compiled_backends() {
  std::vector<std::string> names = Registry().available(kSimulator);
  std::erase(names, kEvaluator);
  return names;
}

using Conformance = ::testing::TestWithParam<std::tuple<std::string, std::string>>;

TEST_P(Conformance, Holds) {
  const auto& [backend, check] = GetParam();
  const Subject subject{.compile = {.backend = backend, .gpu = kSimulator}, .timeout = 600};
  const std::optional<Fault> fault = check_conformance(check, subject, testing::effort(false, true));
  EXPECT_FALSE(fault) << fault->message;
}

INSTANTIATE_TEST_SUITE_P(Backends, Conformance,
                         ::testing::Combine(::testing::ValuesIn(compiled_backends()),
                                            ::testing::ValuesIn(conformance_checks())),
                         [](const auto& each) {
                           return std::get<0>(each.param) + "_" + std::get<1>(each.param);
                         });

TEST(ConformanceSuite, FailsAFaultyBackEnd) {
  const Subject subject = testing::llvm_with("llvm.maximum", "llvm.maxnum");
  EXPECT_THAT(check_conformance("ops_f64", subject).value().message, ::testing::HasSubstr("max("));
  EXPECT_FALSE(check_conformance("ops_bool", subject));
}

TEST(SlowRegressions, PassOnEveryBackEnd) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator("tests/cases/regressions")) {
    ++files;
    for (const std::string& backend : compiled_backends()) {
      Graph graph;
      Subject subject;
      const Case sample = read_reproducer(graph, {entry.path(), read_file(entry.path())}, subject);
      subject.compile.backend = backend;
      subject.compile.gpu.simulate = true;
      if (backend != "llvm") subject.compile.cpu = CompileOptions().cpu;
      const std::optional<Fault> fault = Trials(subject).run_safely(sample, 600);
      EXPECT_FALSE(fault) << entry.path() << " on " << backend << ": " << fault->message;
    }
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace tenet::fuzz
