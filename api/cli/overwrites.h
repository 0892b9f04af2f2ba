#pragma once

// No command may overwrite a file that it was given to read, under any of that file's names, or write two
// things to one file. These throw InputError if it would.

#include <string>
#include <vector>

#include "ir/tensor_program.h"

namespace tenet::cli {

struct BenchOptions;
struct CheckOptions;
struct CompareOptions;
struct EmitOptions;
struct FuzzOptions;
struct InferOptions;
struct InfoOptions;
struct ProveOptions;
struct RunOptions;
struct SimplifyOptions;
struct ViewOptions;

/// What can be told from the flags, before the command starts.
void check_files(const BenchOptions& options);
void check_files(const CheckOptions& options);
void check_files(const CompareOptions& options);
void check_files(const EmitOptions& options);
void check_files(const FuzzOptions& options);
void check_files(const InferOptions& options);
void check_files(const InfoOptions& options);
void check_files(const ProveOptions& options);
void check_files(const RunOptions& options);
void check_files(const SimplifyOptions& options);
void check_files(const ViewOptions& options);

/// The same for the files of the program's outputs. A state may replace the file that it alone was read from.
void check_output_files(const RunOptions& options, const TensorProgram& program);

}  // namespace tenet::cli
