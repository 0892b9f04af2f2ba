#pragma once

#include <memory>

namespace tenet {

class Registry;

namespace cli {

/// The built-in back ends. The C compiler is the words of $CC, or else `cc`.
std::shared_ptr<const Registry> registry_from_environment();

}  // namespace cli
}  // namespace tenet
