#include "ir/eval/tensors.h"

#include <ranges>

#include "ir/eval/columns.h"
#include "ir/traverse.h"
#include "ir/typing.h"

namespace tenet::eval {
namespace {

/// For each elementwise node that matters to one Reduce alone, that Reduce. Such a node is computed as
/// the Reduce goes, since the products of a matmul would not fit in memory.
NodeMap find_deferred(std::span<const UOp> order, std::span<const UOp> roots) {
  NodeMap wanted_by;  // null where the whole value is wanted
  for (const UOp root : roots) wanted_by.emplace(root, UOp());
  NodeMap deferred;
  for (const UOp node : std::views::reverse(order)) {
    UOp reduce = has_flag(node.op(), Elementwise) ? wanted_by.at(node) : UOp();
    if (reduce && reduce[0].shape() != node.shape()) reduce = UOp();
    if (reduce) deferred.emplace(node, reduce);
    if (node.op() == Op::Reduce) reduce = node;
    for (const UOp source : node.sources()) {
      UOp& known = wanted_by.try_emplace(source, reduce).first->second;
      if (known != reduce) known = UOp();
    }
  }
  return deferred;
}

Array leaf_value(UOp node, const Inputs& inputs) {
  if (node.op() == Op::Param) return input_of(node, inputs);
  if (node.op() == Op::Data) return node.arg_as<Array>();
  if (node.op() != Op::Const && node.op() != Op::Iota) fail("`{}` is not a tensor op", node.op());
  Array result(node.dtype(), node.shape());
  for (int64_t i = 0; i < result.size(); ++i) {
    result.set(i, node.is_const() ? node.value() : Scalar::from_int(node.dtype(), i));
  }
  return result;
}

Strided value_of(UOp node, std::span<const UOp> deferred, const TensorValues& values, const Inputs& inputs) {
  if (node.sources().empty()) return Strided::of(leaf_value(node, inputs));
  if (has_flag(node.op(), Elementwise)) return map_elements(node, values);
  if (node.op() == Op::Reduce) return Strided::of(reduce_elements(node, deferred, values));
  std::vector<Strided> sources;
  for (const UOp source : node.sources()) sources.push_back(values.at(source));
  return move(node, sources);
}

}  // namespace

std::vector<Array> evaluate_tensors(std::span<const UOp> roots, const Inputs& inputs) {
  const UOps order = toposort(roots);
  const NodeMap deferred = find_deferred(order, roots);
  std::unordered_map<UOp, int64_t> uses_left;
  for (const UOp root : roots) ++uses_left[root];
  for (const UOp node : order) {
    if (node.op() == Op::Param) input_of(node, inputs);  // a bad input should not wait behind long work
    for (const UOp source : node.sources()) ++uses_left[source];
  }

  TensorValues values;
  const auto release_sources = [&](UOp node) {
    for (const UOp source : node.sources()) {
      if (--uses_left[source] == 0) values.erase(source);
    }
  };
  std::unordered_map<UOp, UOps> waiting;
  for (const UOp node : order) {
    if (const auto found = deferred.find(node); found != deferred.end()) {
      waiting[found->second].push_back(node);
      continue;
    }
    const UOps& members = waiting[node];
    values.emplace(node, value_of(node, members, values, inputs));
    for (const UOp member : members) release_sources(member);
    release_sources(node);
  }

  std::vector<Array> results;
  for (const UOp root : roots) results.push_back(values.at(root).dense());
  return results;
}

const Array& input_of(UOp param, const Inputs& inputs) {
  const std::string& name = param.arg_as<ParamArg>().name;
  const auto found = inputs.find(name);
  if (found == inputs.end()) fail("the input `{}`, of type {}, is missing", name, type_of(param));
  if (type_of(found->second) != type_of(param)) {
    fail("the input `{}` must be {}, not {}", name, type_of(param), type_of(found->second));
  }
  return found->second;
}

}  // namespace tenet::eval
