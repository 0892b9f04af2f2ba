#pragma once

// From the flags that name a model to the library's terms.

#include "api/cli/commands.h"
#include "api/cli/reports/json.h"

namespace tenet::cli {

inline bool uses_gpu(const Options& options) { return options.backend == "cuda" || options.backend == "ptx"; }
inline bool is_simulated(const Options& options) { return options.simulate && uses_gpu(options); }

/// Throws InputError if a flag chooses a GPU for a back end that uses none.
void check_gpu_flags(const Options& options);

/// Adds `simulated` to the report of a GPU's back end. If it is true, says so on stderr too.
void report_simulation(const Options& options, Json& report);

/// What one `--input` gives. A whole archive or a bare file has no name.
struct InputEntry {
  std::optional<std::string> name;
  std::string path;
};
InputEntry split_input_entry(const std::string& entry);

/// Fills the `inputs` and `only_input` of a binding from the entries of `--input`.
void read_inputs(const std::vector<std::string>& entries, Binding& binding);

Dims read_dims(const std::vector<std::string>& entries);

/// Reads the files that the flags name. It says on stderr which sizes it assumes, and what it quantised.
BoundModel load_model(const ModelFlags& flags, Binding::Use use = Binding::Use::Run);

}  // namespace tenet::cli
