#pragma once

#include "fuzz/judge/differential.h"

namespace tenet::fuzz {

/// A compiler that hands each program to a shell command, as docs/fuzzing.md describes. The command
/// starts with the first program, and again after it has crashed or taken more than `seconds` over one.
/// Throws MissingError if it does not say that it is ready.
Compiler outside_compiler(const std::string& command, double seconds);

/// Throws InputError if an input or output has a name that would lead out of the protocol's folder.
void check_names_fit_files(UOp sink, const Inputs& inputs);

}  // namespace tenet::fuzz
