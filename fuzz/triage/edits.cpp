#include "fuzz/triage/edits.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"

namespace tenet::fuzz {
namespace {

Array cropped(const Array& array, const Shape& shape, bool keeps_last) {
  Graph graph;
  Ints start(shape.size());
  for (size_t axis = 0; keeps_last && axis < shape.size(); ++axis)
    start[axis] = array.shape()[axis] - shape[axis];
  return evaluate_tensor(graph.make(Op::Shrink, {graph.make(Op::Data, {}, array)}, ShrinkArg{start, shape}))
      .clone();
}

/// `wanted`, with one axis changed if that is what it takes to hold `count` elements.
Shape holding(Shape wanted, int64_t count) {
  for (size_t axis = wanted.size(); axis-- > 0 && element_count(wanted) != count;) {
    const int64_t others = wanted[axis] > 1 ? element_count(wanted) / wanted[axis] : 0;
    if (others > 0 && count % others == 0) wanted[axis] = count / others;
  }
  return wanted;
}

ShrinkArg fitted(ShrinkArg box, const Shape& wanted, const Shape& old_source, const Shape& source) {
  for (size_t axis = 0; axis < source.size(); ++axis) {
    box.size[axis] = box.size[axis] == old_source[axis] ? source[axis] : std::min(wanted[axis], source[axis]);
    box.start[axis] = std::min(box.start[axis], source[axis] - box.size[axis]);
  }
  return box;
}

}  // namespace

Case with_outputs(Case sample, UOps results, Names names) {
  const Names& old_names = sample.sink.arg_as<Names>();
  for (size_t done = 0; done < results.size(); ++done) {
    for (const UOp param : find_all(results[done], Op::Param)) {
      const std::string& name = param.arg_as<ParamArg>().name;
      if (!is_state(param) || std::ranges::count(names, name) > 0) continue;
      results.push_back(sample.sink[std::ranges::find(old_names, name) - old_names.begin()]);
      names.push_back(name);
    }
  }
  sample.sink = sample.sink.graph().make(Op::Sink, results, std::move(names));
  return sample;
}

Case with_replaced(Case sample, UOp node, UOp replacement) {
  sample.sink = substitute(sample.sink, {{node, replacement}});
  return sample;
}

Case with_cut(Case sample, UOp tensor) {
  std::string name = "x0";
  for (int number = 1; sample.inputs.contains(name); ++number) name = fmt::format("x{}", number);
  sample.inputs.emplace(name, evaluate_tensor(tensor, sample.inputs).clone());
  const TensorType type = type_of(tensor);
  const UOp input = make_param(tensor.graph(), name, type);
  return with_replaced(std::move(sample), tensor, input);
}

Case without_state(Case sample, UOp state) {
  sample = with_cut(std::move(sample), state);
  Names names = sample.sink.arg_as<Names>();
  const std::string& name = state.arg_as<ParamArg>().name;
  std::ranges::replace(names, name, "next_" + name);
  sample.sink = state.graph().make(Op::Sink, sample.sink.sources(), std::move(names));
  return sample;
}

Case without_dims(Case sample) {
  sample.sink = specialize(sample.sink.graph(), sample.sink, bind_sizes(sample.sink, sample.inputs));
  return sample;
}

Case with_size_changed(Case sample, int64_t from, int64_t to, bool keeps_last) {
  Graph& graph = sample.sink.graph();
  sample.sink = transform(sample.sink, [&](UOp node, std::span<const UOp> sources) {
    if (node.is_symbolic() || std::holds_alternative<SizeLists>(node.arg()))
      return node.with_sources(sources);
    Shape shape = node.shape();
    std::ranges::replace(shape, from, to);
    switch (node.op()) {
      case Op::Param: {
        ParamArg param = node.arg_as<ParamArg>();
        Array& values = sample.inputs.at(param.name);
        values = cropped(values, param.shape = shape, keeps_last);
        return graph.make(Op::Param, {}, param);
      }
      case Op::Data: return graph.make(Op::Data, {}, cropped(node.arg_as<Array>(), shape, keeps_last));
      case Op::Iota: return graph.make(Op::Iota, {}, IotaArg{node.dtype(), shape[0]});
      case Op::Reshape:
        return graph.make(Op::Reshape, sources, holding(shape, element_count(sources[0].shape())));
      case Op::Expand:
        for (size_t axis = 0; axis < shape.size(); ++axis) {
          if (node[0].shape()[axis] != 1) shape[axis] = sources[0].shape()[axis];
        }
        return graph.make(Op::Expand, sources, shape);
      case Op::Shrink:
        return graph.make(Op::Shrink, sources,
                          fitted(node.arg_as<ShrinkArg>(), shape, node[0].shape(), sources[0].shape()));
      default: return node.with_sources(sources);
    }
  });
  return sample;
}

}  // namespace tenet::fuzz
