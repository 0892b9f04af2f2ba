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

  /// `dims` holds the sizes and bounds that the user has given. Its `control` is the most that is allowed.
  Compilations(std::vector<InputSpec> specs, Bindings dims, CompileOptions options, Importer import);

  /// As Executable::run.
  const std::vector<Array>& run(const Inputs& inputs);
  /// Those that were dropped count too.
  size_t count() const { return count_; }

 private:
  struct Compilation {
    Compilation(const TensorProgram& program, const Bindings& bindings, const CompileOptions& options);

    bool is_symbolic() const { return !sizes.variables().empty(); }
    /// Whether the inputs have the names and types that it was built for. If so, `sizes` is bound to them.
    bool takes(const Inputs& inputs);
    const std::vector<Array>& run(Inputs inputs);

    InputTypes first_types;  ///< of the inputs that it was built for
    Binder sizes;
    ControlFlow control;
    std::unique_ptr<Executable> executable;
  };

  using Position = std::list<Compilation>::iterator;

  /// The first that takes the inputs, of those that this run has not `tried`. One of fixed sizes is
  /// preferred.
  Position find(const Inputs& inputs, std::span<const Compilation* const> tried);
  /// Null if the compilation assumed what does not hold of these inputs. It is then dropped, or else `tried`.
  const std::vector<Array>* try_run(Position compilation, const Inputs& inputs,
                                    std::vector<const Compilation*>& tried);
  void drop_those_covered_by(const TensorProgram& program);
  bool deserves_fixed_sizes(const Inputs& inputs);
  Compilation& compile_for(const Inputs& inputs, bool widens);

  Bindings dims_;
  CompileOptions options_;
  Importer import_;
  ShapeHistory history_;
  std::list<Compilation> kept_;  ///< the last that was used comes first
  size_t count_ = 0;
  ControlFlow control_ = ControlFlow::Needed;  ///< until an input that decides a shape or a branch changes
  int compiled_for_values_ = 0;  ///< how often that happened where the model cannot leave it to the run
  std::map<std::vector<Shape>, int> symbolic_runs_;  ///< of the latest few shapes
  int specializations_ = 0;
};

}  // namespace tenet
