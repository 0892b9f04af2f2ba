#pragma once

// What `run`, `compile`, `bench` and `view` share: a model, its inputs, and how to compile it.

#include <string>
#include <vector>

#include "front/checks.h"
#include "front/quantize.h"
#include "front/signature.h"
#include "ir/tensor_program.h"

namespace tenet::cli {

struct ModelOptions {
  std::string path;
  std::vector<std::string> inputs;      ///< each NAME=FILE, an archive, or one tensor's file
  std::vector<std::string> dimensions;  ///< each NAME=SIZE or NAME=LO..HI
  std::vector<std::string> rule_files;
  std::vector<std::string> disabled;
  CompileOptions compile;
  std::string report;
  bool random_inputs = false;
  uint64_t seed = 0;
  std::string quantize;  ///< "int8", or empty
  bool grad = false;
  bool vjp = false;
  std::string grad_of;               ///< an output
  std::vector<std::string> grad_by;  ///< inputs
};

/// The user's rules, proved, and the options that compile with them.
class Compilation {
 public:
  /// Throws MissingError if the back end is not available, and Refusal unless every rule is proved.
  explicit Compilation(const ModelOptions& options);
  Compilation(const Compilation&) = delete;

  const CompileOptions& options() const { return options_; }

 private:
  std::vector<Rule> rules_;
  CompileOptions options_;
};

/// What one `--input` gives. A whole archive or a bare file has no name.
struct InputEntry {
  std::optional<std::string> name;
  std::string path;
};
InputEntry split_input_entry(const std::string& entry);

/// Reads the files and sizes that the flags name. Throws InputError.
Bindings read_bindings(const ModelOptions& options);

struct LoadedModel : TensorProgram {
  /// With --quantize: the program before it, and what it replaced there.
  UOp unquantized;
  std::vector<QuantizedProduct> products;
};

/// As `load_program`, with random inputs, gradients and quantised products if the flags ask for them. It says
/// on stderr which sizes it assumes, and what it quantised.
LoadedModel load_model(Graph& graph, const ModelOptions& options, const Compilation& compilation,
                       Bindings& bindings);

}  // namespace tenet::cli
