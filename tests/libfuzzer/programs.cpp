#include "ir/program/tensor_program.h"
#include "tests/libfuzzer/target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose it
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  return tenet::testing::expect_refused_or_stable(bytes, count, [](const std::string& text) {
    tenet::Graph graph;
    return tenet::print_program(tenet::parse_tensor_program(graph, {"fuzzed.tenet", text}).sink);
  });
}
