// A back end from outside the library: C that traps on any undefined behaviour.
// Registering it is all that the conformance suite and the fuzzer need.
//
//   checked_c [CASES]

#include <cstdlib>

#include "backends/c/backend.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/conformance.h"
#include "ir/text/text.h"

namespace {

/// Writes each kernel under the linear program that it stands for, which is what a debugger should show at a
/// trap. A renderer for another language would go through `linear.sources()` itself, in order.
class AnnotatingRenderer final : public tenet::Renderer {
 public:
  std::string_view device() const override { return "cpu"; }

  std::string render(tenet::UOp linear, std::string_view name) const override {
    std::string comment = "// ";
    for (const char c : tenet::print_program(linear)) comment += c == '\n' ? "\n// " : std::string(1, c);
    return comment + "\n" + tenet::CRenderer().render(linear, name);
  }
};

/// Tools for another language would override `build` and `load` as well.
class CheckedC final : public tenet::CBackend {
 public:
  CheckedC()
      : CBackend({"cc", "-O0", "-fsanitize=undefined,float-cast-overflow",
                  "-fsanitize-undefined-trap-on-error"}) {}

  const tenet::Renderer& renderer() const override { return renderer_; }

 private:
  AnnotatingRenderer renderer_;
};

bool is_right(int64_t cases) {
  const auto registry = std::make_shared<tenet::Registry>();
  registry->add("checked_c", std::make_shared<CheckedC>());
  const tenet::fuzz::Subject subject{
      {.backend = "checked_c", .math = tenet::MathMode::Exact, .registry = registry}};

  bool conforms = true;
  for (const std::string& check : tenet::fuzz::conformance_checks()) {
    const auto fault = tenet::fuzz::check_conformance(check, subject);
    fmt::print("{}: {}\n", check, fault ? fault->message : "ok");
    conforms &= !fault;
  }

  const auto report = tenet::fuzz::run_campaign({.cases = cases, .subject = subject});
  for (const auto& failure : report.failures) fmt::print("{}\n", failure.reproducer);
  fmt::print("{} of {} programs failed\n", report.failures.size(), report.cases);
  return conforms && report.failures.empty();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return is_right(argc > 1 ? std::stoll(argv[1]) : 100) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
