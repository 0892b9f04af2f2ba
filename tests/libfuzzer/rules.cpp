#include "rules/language/rule.h"
#include "tests/libfuzzer/target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose it
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  return tenet::testing::expect_refused_or_stable(bytes, count, [](const std::string& text) {
    for (const tenet::Rule& rule : tenet::parse_rules({"fuzzed.rules", text})) {
      for (const tenet::RuleInstance& instance : rule.instances()) {
        tenet::print_term(instance.pattern, instance);
        tenet::print_term(instance.result, instance);
      }
    }
    return text;  // nothing prints a whole table
  });
}
