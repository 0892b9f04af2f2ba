#pragma once

#include <string>
#include <string_view>

namespace tenet::cli {

/// Text for an element or an attribute. What XML cannot hold becomes U+FFFD.
std::string xml_escaped(std::string_view text);

}  // namespace tenet::cli
