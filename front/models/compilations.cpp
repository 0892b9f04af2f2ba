#include "front/models/compilations.h"

#include <malloc.h>

#include <algorithm>

#include "backends/runtime/constant_pool.h"
#include "front/models/growing_caches.h"

namespace tenet {
namespace {

constexpr size_t kMostKept = 8;
/// Code for fixed sizes is faster, so a caller that keeps to a few shapes gets it for them.
constexpr size_t kFewShapes = 16;
constexpr int kRunsBeforeSpecializing = 32;
constexpr int kMostSpecializations = 6;
/// If values keep deciding shapes, wider sizes would not last.
constexpr int kMostWidenedForValues = 3;

/// Of all the inputs, since a run would not test one that only its shape made useful.
Binder binder_of(const TensorProgram& program) {
  UOps params;
  for (const DeclaredInput& input : program.inputs) params.push_back(input.param);
  const UOp all =
      params.empty() ? program.sink : program.sink.graph().make(Op::Sink, params, Names(params.size()));
  return {all, params};
}

}  // namespace

Compilations::Compilation::Compilation(const TensorProgram& program, const Bindings& bindings,
                                       const CompileOptions& options)
    : sizes(binder_of(program)), control(bindings.control) {
  for (const auto& [name, array] : bindings.inputs) first_types.emplace(name, type_of(array));
  sizes.bind(bindings.inputs);
  CompileOptions own = options;
  own.origins = &program.origins;
  executable = compile_checked(program.sink, program.checks, own, compile_with_growing_caches);
}

bool Compilations::Compilation::takes(const Inputs& inputs) {
  const auto is_alike = [&](const auto& given, const auto& first) {
    return given.first == first.first && (is_symbolic() || type_of(given.second) == first.second);
  };
  if (!std::ranges::equal(inputs, first_types, is_alike)) return false;
  try {
    sizes.bind(inputs);
  } catch (const InputError&) {
    return false;
  }
  return true;
}

const std::vector<Array>& Compilations::Compilation::run(Inputs inputs) {
  sizes.add_sizes_to(inputs);
  return executable->run(inputs);
}

Compilations::Compilations(std::vector<InputSpec> specs, Bindings dims, CompileOptions options,
                           Importer import)
    : dims_(std::move(dims)),
      options_(std::move(options)),
      import_(std::move(import)),
      history_(std::move(specs)) {
  options_.constants = std::make_shared<ConstantPool>();
}

Compilations::Position Compilations::find(const Inputs& inputs, std::span<const Compilation* const> tried) {
  for (const bool is_symbolic : {false, true}) {
    const auto found = std::ranges::find_if(kept_, [&](Compilation& one) {
      return one.is_symbolic() == is_symbolic && std::ranges::count(tried, &one) == 0 && one.takes(inputs);
    });
    if (found != kept_.end()) return found;
  }
  return kept_.end();
}

bool Compilations::deserves_fixed_sizes(const Inputs& inputs) {
  if (specializations_ == kMostSpecializations || !dims_.ranges.empty()) return false;
  std::vector<Shape> shapes;
  for (const auto& [name, array] : inputs) shapes.push_back(array.shape());
  if (symbolic_runs_.size() == kFewShapes && !symbolic_runs_.contains(shapes)) symbolic_runs_.clear();
  if (++symbolic_runs_[shapes] < kRunsBeforeSpecializing) return false;
  symbolic_runs_.erase(shapes);
  ++specializations_;
  return true;
}

const std::vector<Array>* Compilations::try_run(Position compilation, const Inputs& inputs,
                                                std::vector<const Compilation*>& tried) {
  try {
    const std::vector<Array>& results = compilation->run(inputs);
    kept_.splice(kept_.begin(), kept_, compilation);
    return &results;
  } catch (const BrokenAssumption& broken) {
    const bool is_of_value = broken.kind() == Assumption::Value;
    if (is_of_value) control_ = ControlFlow::Always;
    // The next compilation will take whatever this one did.
    if (!is_of_value || compilation->control < std::min(control_, dims_.control)) {
      kept_.erase(compilation);
    } else {
      tried.push_back(&*compilation);
    }
    return nullptr;
  }
}

const std::vector<Array>& Compilations::run(const Inputs& inputs) {
  std::vector<const Compilation*> tried;
  bool specializes = false;
  for (Position known; (known = find(inputs, tried)) != kept_.end();) {
    specializes = tried.empty() && known->is_symbolic() && deserves_fixed_sizes(inputs);
    if (specializes) break;
    if (const std::vector<Array>* results = try_run(known, inputs, tried)) return *results;
  }
  if (!tried.empty()) ++compiled_for_values_;
  Compilation& compiled = compile_for(inputs, !specializes && compiled_for_values_ <= kMostWidenedForValues);
  malloc_trim(0);  // the compiler has freed far more than a run will allocate
  const std::vector<Array>& results = compiled.run(inputs);
  // Only now, so that the new one has found the weights that it can share.
  while (kept_.size() > kMostKept) kept_.pop_back();
  return results;
}

/// They would hold memory for shapes that may never come again.
void Compilations::drop_those_covered_by(const TensorProgram& program) {
  if (std::ranges::any_of(program.checks,
                          [](const DataCheck& check) { return check.assumes == Assumption::Value; }))
    return;
  std::erase_if(kept_, [&](const Compilation& one) {
    return std::ranges::all_of(program.inputs, [&](const DeclaredInput& input) {
      const auto first = one.first_types.find(input.name());
      return first != one.first_types.end() && could_fit(type_of(input.param), first->second);
    });
  });
}

Compilations::Compilation& Compilations::compile_for(const Inputs& inputs, bool widens) {
  Bindings bindings = dims_;
  bindings.inputs = inputs;
  bindings.narrowing = Narrowing::Any;
  bindings.control = std::min(control_, dims_.control);
  const auto add = [&]() -> Compilation& {
    Graph graph;
    const TensorProgram program = import_(graph, bindings);
    // The first shapes are the only ones that have had fixed sizes without earning them.
    if (!bindings.types.empty() && specializations_ == 0) drop_those_covered_by(program);
    kept_.emplace_front(program, bindings, options_);
    ++count_;
    return kept_.front();
  };
  if (widens) bindings.types = history_.widened(bindings);
  if (bindings.types.empty()) return add();
  // The bounds may be too large for an index, or for the machine's memory.
  try {
    return add();
  } catch (const InputError&) {
    bindings.types.clear();
  } catch (const MissingError&) {
    bindings.types.clear();
  }
  return add();
}

}  // namespace tenet
