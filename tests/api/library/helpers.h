#pragma once

#include <gmock/gmock.h>
#include <tenet/tenet.h>

namespace tenet {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline std::vector<double> values(const Tensor& x) { return x.to_vector<double>(); }

inline auto is_refused(const std::string& complaint) {
  return ::testing::ThrowsMessage<InputError>(HasSubstr(complaint));
}

}  // namespace tenet
