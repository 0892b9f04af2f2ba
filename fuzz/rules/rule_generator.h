#pragma once

#include <cstdint>
#include <string>

namespace tenet::fuzz {

/// One line of a `.rules` file, for the rule `rNUMBER`. It starts from a true rule and makes a few random
/// edits, so it may be true or false. It depends only on the arguments. With `named_ops`, it calls one.
std::string generate_rule(uint64_t seed, int64_t number, bool named_ops = false);

}  // namespace tenet::fuzz
