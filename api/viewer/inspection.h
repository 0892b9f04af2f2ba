#pragma once

// What the command needs of the compiler beyond the installed headers. None of it is stable.

#include <tenet/toolkit.h>

#include <exception>

#include "api/cli/reports/json.h"

namespace tenet::viewer {

/// The stages that `emit` prints, in pipeline order; with `graphs_only`, those that "dot:STAGE" draws.
std::vector<std::string> stage_names(bool graphs_only = false);

/// Compiles the model, and gives each kernel's ProgramSpec as text. It also lists them in `report`, under
/// `programs`.
std::string emit_specs(const api::BoundModel& model, cli::Json& report);

/// What `--explain` prints: each class of fusion, with the decisions that belong to it.
std::string explain_fusions(const std::vector<api::FusionDecision>& decisions);

/// What it prints next: each kernel with its nodes. It is empty if none has any.
std::string explain_kernels(const std::vector<api::KernelNodes>& kernels);

/// `prefix` and then, say, `Conv, Relu at "conv1" and 1 more`. It is empty if there are no nodes.
std::string describe_nodes(std::string_view prefix, const std::vector<api::ModelNode>& nodes);

struct ViewOptions {
  std::string title;
  bool runs = true;
  bool validates = true;
  std::function<void(const std::optional<api::Validation>&)> on_compiled;
  std::function<std::vector<api::Proof>(const api::Rules&)> prove;  ///< is given the rules that were used
};

struct View {
  std::string html;
  size_t kernels;
  size_t rewrites;
  size_t rules;
  std::exception_ptr failure;  ///< of the compilation or the run. The page then goes as far as they got.
};

/// A page that shows each step of the model's compilation.
View view(const api::BoundModel& model, const ViewOptions& options);

/// As in "[1, 2, ...]".
std::string first_values(const api::Tensor& x);

/// The files in which an ONNX model keeps tensors. A model that cannot be read has none.
std::vector<std::string> external_files(const std::string& path);

/// The files that a file of rules brings in. One that cannot be read as `.rules` brings in none.
std::vector<std::string> used_files(const std::string& path);

/// The files that `--isle` reads. Throws InputError if it is not such a folder.
std::vector<std::string> isle_files(const std::string& folder);

/// If the library started the command with this one argument, to fuzz for it, does that and gives true.
bool serves_as_worker(std::string_view argument);

}  // namespace tenet::viewer
