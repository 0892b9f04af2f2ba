#pragma once

// No command may overwrite a file that it was given to read, under any of that file's names, or write two
// things to one file. These throw InputError if it would.

#include "api/cli/commands.h"

namespace tenet::cli {

/// What can be told from the flags, before the command starts.
void check_files(const BenchFlags& flags);
void check_files(const CheckFlags& flags);
void check_files(const EquivFlags& flags);
void check_files(const CompileFlags& flags);
void check_files(const FuzzFlags& flags);
void check_files(const RuleFlags& flags);
void check_files(const InfoFlags& flags);
void check_files(const OptimizeFlags& flags);
void check_files(const ProveFlags& flags);
void check_files(const RunFlags& flags);
void check_files(const SimplifyFlags& flags);
void check_files(const ViewFlags& flags);

/// The same for the files of the model's outputs. A state may replace the file that it alone was read from.
void check_output_files(const RunFlags& flags, const BoundModel& model);

}  // namespace tenet::cli
