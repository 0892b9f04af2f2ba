#pragma once

#include <functional>
#include <list>

#include "backends/runtime/binder.h"
#include "front/models/checks.h"
#include "front/models/shape_history.h"
#include "ir/program/tensor_program.h"

namespace tenet {

/// Runs a model on inputs of any shapes, and compiles it when none of its last few compilations takes them.
/// Those share their packed weights. One run at a time.
class Compilations {
 public:
  using Importer = std::function<TensorProgram(Graph& graph, Bindings bindings)>;

  /// `dims` holds the sizes and bounds that the user has given.
  Compilations(std::vector<InputSpec> specs, Bindings dims, CompileOptions options, Importer import);

  /// As Executable::run.
  const std::vector<Array>& run(const Inputs& inputs);
  /// Those that were dropped count too.
  size_t count() const { return count_; }

 private:
  struct Compilation {
    Compilation(const TensorProgram& program, const Inputs& inputs, const CompileOptions& options);

    bool is_symbolic() const { return !sizes.variables().empty(); }
    /// Whether the inputs have the names and types that it was built for. If so, `sizes` is bound to them.
    bool takes(const Inputs& inputs);
    const std::vector<Array>& run(Inputs inputs);

    InputTypes first_types;  ///< of the inputs that it was built for
    Binder sizes;
    bool has_assumptions;
    std::unique_ptr<Executable> executable;
  };

  std::list<Compilation>::iterator find(const Inputs& inputs);
  bool deserves_fixed_sizes(const Inputs& inputs);
  Compilation& compile_for(const Inputs& inputs, bool widens);

  Bindings dims_;
  CompileOptions options_;
  Importer import_;
  ShapeHistory history_;
  std::list<Compilation> kept_;  ///< the last that was used comes first
  size_t count_ = 0;
  bool values_decide_shapes_ = false;  ///< an assumption has failed, so wider sizes would not last
  std::map<std::vector<Shape>, int> symbolic_runs_;  ///< of the latest few shapes
  int specializations_ = 0;
};

}  // namespace tenet
