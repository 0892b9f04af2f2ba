#pragma once

#include "fuzz/judge/differential.h"

namespace tenet::fuzz {

/// A compiler that hands each program to a shell command, as docs/fuzzing-others.md describes. The command
/// starts with the first program, and again after it has crashed or taken more than `seconds` over one.
/// Throws MissingError if it does not say that it is ready.
Compiler outside_compiler(const std::string& command, double seconds);

}  // namespace tenet::fuzz
