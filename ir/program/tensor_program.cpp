#include "ir/program/tensor_program.h"

#include <algorithm>
#include <unordered_set>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/program/specialize.h"

namespace tenet {
namespace {

/// Unlike `with_findings`, it leaves the states' next values as they are.
UOp results_and_findings(const TensorProgram& program) {
  return with_extra_results(program.sink, findings_of(program.checks));
}

}  // namespace

std::vector<DeclaredInput> all_inputs(const TensorProgram& program) {
  std::vector<DeclaredInput> inputs = program.inputs;
  UOps declared;
  for (const DeclaredInput& input : inputs) declared.push_back(input.param);
  const std::unordered_set<UOp> known(declared.begin(), declared.end());
  const UOp whole = with_extra_results(results_and_findings(program), declared);
  UOps used;
  for (const SizeVar& dim : size_variables(whole))
    used.push_back(size_node(whole.graph(), Size(dim), DType::I64));
  for (const UOp leaf : concatenated(used, find_all(whole, Op::Param))) {
    if (!known.contains(leaf)) inputs.push_back({leaf});
  }
  return inputs;
}

TensorProgram with_results_of(TensorProgram program, UOp whole) {
  const auto first = std::ssize(program.sink.sources());
  const auto end = first + std::ssize(program.checks);
  for (size_t i = 0; i < program.checks.size(); ++i) program.checks[i].finding = whole[first + i];
  Names names = whole.arg_as<Names>();
  names.erase(names.begin() + first, names.begin() + end);
  program.sink = whole.graph().make(
      Op::Sink, concatenated(whole.sources().first(first), whole.sources().subspan(end)), names);
  return program;
}

TensorProgram transformed(const TensorProgram& program, const std::function<UOp(UOp sink)>& change) {
  return with_results_of(program, change(results_and_findings(program)));
}

TensorProgram copy_into(Graph& graph, const TensorProgram& program) {
  // The program's own graph is only read, since threads may share it.
  TensorProgram copy = program;
  std::vector<UOp*> roots{&copy.sink};
  for (DeclaredInput& input : copy.inputs) roots.push_back(&input.param);
  for (DataCheck& check : copy.checks) roots.push_back(&check.finding);
  UOps originals;
  for (const UOp* root : roots) originals.push_back(*root);
  NodeMap copies;
  for (const UOp node : toposort(originals)) {
    UOps sources;
    for (const UOp source : node.sources()) sources.push_back(copies.at(source));
    copies[node] = graph.make(node.op(), sources, node.arg());
  }
  for (UOp* root : roots) *root = copies.at(*root);
  std::erase_if(copy.origins, [&](const NodeResult& result) { return !copies.contains(result.tensor); });
  for (NodeResult& result : copy.origins) result.tensor = copies.at(result.tensor);
  return copy;
}

TensorProgram specialize(TensorProgram program, const SizeValues& values) {
  Graph& graph = program.sink.graph();
  std::erase_if(program.inputs,
                [&](const DeclaredInput& input) { return input.is_dim() && values.contains(input.name()); });
  for (DeclaredInput& input : program.inputs) {
    input.param = specialize(graph, input.param, values);
    if (input.default_value && !could_fit(type_of(input.param), type_of(*input.default_value)))
      input.default_value.reset();
  }
  return transformed(program, [&](UOp sink) { return specialize(graph, sink, values); });
}

bool could_fit(const TensorType& wanted, const TensorType& given) {
  const auto fits = [](const Size& size, int64_t length) {
    return size.least() <= length && length <= size.greatest();
  };
  return given.dtype == wanted.dtype && std::ranges::equal(wanted.all_sizes(), given.shape, fits);
}

}  // namespace tenet
