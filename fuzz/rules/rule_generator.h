#pragma once

#include <cstdint>
#include <string>

namespace tenet::fuzz {

/// One line of a `.rules` file, for the rule `rNUMBER`. It starts from a true rule and makes a few random
/// edits, so it may be true or false. It depends only on the seed and the number.
std::string generate_rule(uint64_t seed, int64_t number);

}  // namespace tenet::fuzz
