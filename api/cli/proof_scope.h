#pragma once

// What the proof of a rule covers, in words.

#include "verify/prover.h"

namespace tenet::cli {

/// As in "ints, index" or "T in floats; U in i32".
std::string types_of(const Rule& rule);
/// Those that it needs, or nothing.
std::string licences_of(const Rule& rule);
/// The verdict, as in "proved at any rank over the reals".
std::string scope_of(const Rule& rule, const Judgement& judgement);

}  // namespace tenet::cli
