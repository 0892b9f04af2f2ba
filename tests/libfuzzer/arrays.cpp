#include "front/formats/npy.h"
#include "tests/libfuzzer/target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose it
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  return tenet::testing::expect_refused_or_stable(
      bytes, count, [](const std::string& text) { return tenet::encode_npy(tenet::decode_npy(text)); });
}
