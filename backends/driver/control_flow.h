#pragma once

#include "backends/driver/engine.h"

namespace tenet {

/// The options for the piece at this position of a ControlPlan.
CompileOptions options_for_piece(CompileOptions options, size_t position);

/// Runs a program by its ControlPlan, each of whose pieces `compile_piece` compiles once.
std::unique_ptr<Executable> load_in_pieces(UOp sink, const CompileOptions& options,
                                           const ProgramCompiler& compile_piece = compile);

}  // namespace tenet
