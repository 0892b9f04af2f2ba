#include "front/models/compilations.h"

#include <algorithm>

#include "backends/runtime/constant_pool.h"

namespace tenet {
namespace {

constexpr size_t kMostKept = 8;
/// Code for fixed sizes is faster, so a caller that keeps to a few shapes gets it for them.
constexpr size_t kFewShapes = 16;
constexpr int kRunsBeforeSpecializing = 32;
constexpr int kMostSpecializations = 6;

/// Of all the inputs, since a run would not test one that only its shape made useful.
Binder binder_of(const TensorProgram& program) {
  UOps params;
  for (const DeclaredInput& input : program.inputs) params.push_back(input.param);
  const UOp all =
      params.empty() ? program.sink : program.sink.graph().make(Op::Sink, params, Names(params.size()));
  return {all, params};
}

}  // namespace

Compilations::Compilation::Compilation(const TensorProgram& program, const Inputs& inputs,
                                       const CompileOptions& options)
    : sizes(binder_of(program)),
      has_assumptions(std::ranges::any_of(program.checks, &DataCheck::is_assumption)) {
  for (const auto& [name, array] : inputs) first_types.emplace(name, type_of(array));
  sizes.bind(inputs);
  CompileOptions own = options;
  own.origins = &program.origins;
  executable = compile_checked(program.sink, program.checks, own);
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
  for (size_t i = 0; i < sizes.variables().size(); ++i)
    inputs.emplace(sizes.variables()[i].name, size_entry(sizes.values()[i]));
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

std::list<Compilations::Compilation>::iterator Compilations::find(const Inputs& inputs) {
  for (const bool is_symbolic : {false, true}) {
    const auto found = std::ranges::find_if(
        kept_, [&](Compilation& one) { return one.is_symbolic() == is_symbolic && one.takes(inputs); });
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

const std::vector<Array>& Compilations::run(const Inputs& inputs) {
  const auto known = find(inputs);
  const bool specializes = known != kept_.end() && known->is_symbolic() && deserves_fixed_sizes(inputs);
  if (known != kept_.end() && !specializes) {
    kept_.splice(kept_.begin(), kept_, known);
    try {
      return known->run(inputs);
    } catch (const InputError&) {
      // It may have been built for the values of an input that decides a shape.
      if (!known->has_assumptions) throw;
      values_decide_shapes_ = true;
      kept_.pop_front();
    }
  }
  const std::vector<Array>& results = compile_for(inputs, !specializes && !values_decide_shapes_).run(inputs);
  // Only now, so that the new one has found the weights that it can share.
  while (kept_.size() > kMostKept) kept_.pop_back();
  return results;
}

Compilations::Compilation& Compilations::compile_for(const Inputs& inputs, bool widens) {
  Bindings bindings = dims_;
  bindings.inputs = inputs;
  bindings.narrowing = Narrowing::Any;
  bindings.keeps_loops = true;
  const auto add = [&]() -> Compilation& {
    Graph graph;
    kept_.emplace_front(import_(graph, bindings), inputs, options_);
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
