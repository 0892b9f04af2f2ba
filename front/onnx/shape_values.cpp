#include "front/onnx/shape_values.h"

#include <algorithm>

#include "ir/core/calls.h"
#include "ir/core/places.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/arithmetic.h"
#include "ir/eval/evaluator.h"
#include "ir/named/inlining.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;
using Element = std::optional<Size>;

/// These tensors have an element for each axis or output.
constexpr int64_t kMostElements = 256;
constexpr int64_t kSmallTensor = 4096;
/// In elements computed: about what the evaluator does in the time that a compilation takes.
constexpr double kMostEvaluated = 3e7;

bool is_followed(UOp node) {
  const bool is_whole = !is_float(node.dtype()) && node.op() != Op::Sink;
  return is_whole && !node.is_symbolic() && element_count(node.shape()) <= kMostElements;
}

Element element_of(Scalar value) {
  return value.as_int() <= INT64_MAX ? Element(static_cast<int64_t>(value.as_int())) : std::nullopt;
}

Element truth(std::optional<bool> known) { return known ? Element(int64_t{*known}) : std::nullopt; }
std::optional<bool> negated(std::optional<bool> known) {
  return known ? std::optional(!*known) : std::nullopt;
}

/// Over the integers, where an operand is symbolic.
Element symbolic_result(Op op, DType type, const Size& a, const Size& b) {
  switch (op) {
    case Op::Cast: return type == DType::Bool ? truth(negated(compare_equal(a, 0))) : a;
    case Op::Neg: return a * -1;
    case Op::Abs: return larger(a, a * -1);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Eq: return truth(compare_equal(a, b));
    case Op::Ne: return truth(negated(compare_equal(a, b)));
    case Op::Le: return truth(compare_at_most(a, b));
    case Op::Lt: return truth(negated(compare_at_most(b, a)));
    case Op::Max: return larger(a, b);
    case Op::Min: return smaller(a, b);
    case Op::FloorDiv:
    case Op::TruncDiv:
    case Op::FloorMod:
    case Op::TruncMod: {
      if (a.least() < 0 && (op == Op::TruncDiv || op == Op::TruncMod)) return std::nullopt;
      return op == Op::FloorDiv || op == Op::TruncDiv ? floor_quotient(a, b) : floor_remainder(a, b);
    }
    default: return std::nullopt;
  }
}

/// The result, of `type`, of an elementwise op whose last operand is of `operand_type`.
Element result_of(Op op, DType type, DType operand_type, std::span<const Element> operands) {
  if (op == Op::Where) {
    if (operands[0]) return operands[*operands[0] == 0 ? 2 : 1];
    return operands[1] == operands[2] ? operands[1] : std::nullopt;
  }
  if (std::ranges::count(operands, Element()) != 0) return std::nullopt;
  if (std::ranges::all_of(operands, [](const Element& x) { return x->is_fixed(); })) {
    std::vector<Scalar> values;
    for (const Element& x : operands) values.push_back(Scalar::from_int(operand_type, x->constant()));
    return element_of(apply(op, type, values));
  }
  try {
    Element result = symbolic_result(op, type, *operands.front(), *operands.back());
    const bool wraps = result && (result->least() < min_value(type) || result->greatest() > max_value(type));
    return wraps ? std::nullopt : result;
  } catch (const InputError&) {
    return std::nullopt;  // it is too large, or its divisor may not be positive
  }
}

/// 1, 2, 3 ... in the shape of `tensor`. A movement of this says where each element goes, and 0 is none.
UOp labels_for(UOp tensor) {
  return reshape(iota(tensor.graph(), DType::I64, element_count(tensor.shape())) + 1, tensor.shape());
}

/// How many elementwise operations the node takes.
double work_in(UOp node) {
  double work = has_flag(node.op(), Elementwise) ? static_cast<double>(element_count(node.shape())) : 0;
  if (node.op() == Op::Named) {
    Graph graph;
    for (const UOp part : toposort(named_body(graph, node.arg_as<NamedArg>(), node.sources())))
      work += work_in(part);
  }
  return work;
}

}  // namespace

UOp tensor_of_sizes(Graph& graph, DType type, const Shape& shape, const Sizes& values) {
  Array constants(type, shape);
  for (size_t i = 0; i < values.size(); ++i) constants.set(i, Scalar::from_int(type, values[i].constant()));
  if (all_fixed(values)) return constant(graph, constants);
  if (values.size() == 1) return view(size_as(graph, values[0], type), sizes_of(shape));
  UOp tensor = constant(graph, constants);
  const UOp places = view(iota(graph, DType::I64, constants.size()), sizes_of(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].is_fixed()) continue;
    tensor = where(equal(places, constant_like(places, i)), size_as(graph, values[i], type), tensor);
  }
  return tensor;
}

bool ShapeValues::is_constant(UOp tensor) { return !origins_of(tensor).sizes && !origins_of(tensor).inputs; }

bool ShapeValues::is_available(UOp tensor) {
  return !origins_of(tensor).sizes && !origins_of(tensor).missing;
}

Array ShapeValues::fixed(UOp tensor) {
  const Origins origins = origins_of(tensor);
  if (origins.sizes) fail_symbolic("it needs a fixed value where it gets one that varies with a size");
  if (origins.missing) {
    fail("what it builds depends on the values of input {:?}: give that input",
         origins.missing.arg_as<ParamArg>().name);
  }
  Array value = computed(tensor);
  if (!origins.inputs) return value;
  // It may be the input's own memory, which the caller may reuse for the next run.
  return assumptions_.emplace_back(tensor, value.clone()).second;
}

Sizes ShapeValues::symbolic(UOp tensor) {
  Sizes values;
  if (!origins_of(tensor).sizes) {
    const Array array = fixed(tensor);
    for (int64_t i = 0; i < array.size(); ++i)
      values.emplace_back(static_cast<int64_t>(array.at(i).as_int()));
    return values;
  }
  const Elements* elements = elements_of(tensor);
  if (elements == nullptr || std::ranges::count(*elements, Element()) != 0)
    fail_symbolic("it needs a value that cannot be written as a size");
  for (const Element& element : *elements) values.push_back(*element);
  return values;
}

ShapeValues::Elements ShapeValues::known_sizes(UOp tensor) {
  if (is_constant(tensor)) {
    const Sizes values = symbolic(tensor);
    return {values.begin(), values.end()};
  }
  const Elements* elements = elements_of(tensor, false);
  return elements != nullptr ? *elements : Elements(element_count(tensor.shape()));
}

UOp ShapeValues::simplified(UOp tensor) {
  const Origins origins = origins_of(tensor);
  const Elements* elements = origins.sizes && !origins.inputs ? elements_of(tensor) : nullptr;
  if (elements == nullptr || std::ranges::count(*elements, Element()) != 0) return tensor;
  return tensor_of_sizes(tensor.graph(), tensor.dtype(), tensor.shape(), symbolic(tensor));
}

Array ShapeValues::computed(UOp tensor) {
  const UOps pending =
      toposort(tensor, [&](UOp node) { return node.op() != Op::Sink && !remembered_.contains(node); });
  if (pending.empty()) return remembered_.at(tensor);
  double work = 0;
  for (const UOp node : pending) work += work_in(node);
  const bool compiles =
      compiler_ != nullptr && (work > kMostEvaluated || std::ranges::any_of(pending, is_function_call));

  // A graph of its own, so that the model's does not keep these values.
  Graph graph;
  NodeMap copies;
  UOps kept;
  UOps results;
  Names names;
  for (const UOp node : pending) {
    UOps sources;
    for (const UOp source : node.sources()) {
      if (!copies.contains(source)) {
        copies.emplace(source, source.op() == Op::Sink ? copy_into(graph, source)
                                                       : ops::constant(graph, remembered_.at(source)));
      }
      sources.push_back(copies.at(source));
    }
    const UOp copy = copies[node] = graph.make(node.op(), sources, node.arg());
    const bool is_cheap_to_keep = !compiles && element_count(node.shape()) <= kSmallTensor;
    if (node == tensor || node.op() == Op::Reduce || node.op() == Op::Named || is_function_call(node) ||
        is_cheap_to_keep) {
      kept.push_back(node);
      results.push_back(copy);
      names.push_back(fmt::format("value {}", node.id()));
    }
  }

  const UOp sink = graph.make(Op::Sink, results, names);
  std::unique_ptr<Executable> executable;
  if (compiles) executable = compile(sink, *compiler_);
  const std::vector<Array> values =
      compiles ? executable->run(supplied_)
               : evaluate(sink, supplied_,
                          {.cancellation = compiler_ != nullptr ? compiler_->cancellation : Cancellation()});
  for (size_t i = 0; i < kept.size(); ++i)
    remembered_.emplace(kept[i], compiles ? values[i].clone() : values[i]);
  return remembered_.at(tensor);
}

ShapeValues::Origins ShapeValues::origins_of(UOp tensor) {
  const auto is_new = [&](UOp next) { return next.op() != Op::Sink && !origins_.contains(next); };
  for (const UOp node : toposort(tensor, is_new)) {
    for (const UOp callee : callees_of(node)) {
      if (!origins_.contains(callee))
        origins_.emplace(callee, Origins{.sizes = !size_variables(callee).empty()});
    }
    // The positions along an unbounded size are cut from the longest `iota` that there can be.
    const bool is_endless = node.op() == Op::Iota && node.shape()[0] == kMaxElements;
    Origins own{.sizes = node.op() == Op::Var || node.is_symbolic() || is_endless ||
                         std::holds_alternative<SizeLists>(node.arg()),
                .inputs = node.op() == Op::Param};
    if (own.inputs && !supplied_.contains(node.arg_as<ParamArg>().name)) own.missing = node;
    for (const UOp source : node.sources()) {
      own.sizes |= origins_.at(source).sizes;
      own.inputs |= origins_.at(source).inputs;
      if (!own.missing) own.missing = origins_.at(source).missing;
    }
    origins_.emplace(node, own);
  }
  return origins_.at(tensor);
}

const ShapeValues::Elements* ShapeValues::elements_of(UOp tensor, bool reads_inputs) {
  // Each use of an input's values is an assumption of its own, so what holds any is walked again.
  const auto is_wanted = [&](UOp node) {
    return is_followed(node) && (!elements_.contains(node) || origins_.at(node).inputs);
  };
  const auto is_open = [&](UOp node) {
    return origins_of(node).sizes || (!reads_inputs && origins_of(node).inputs);
  };
  const auto varies = [&](UOp node) { return is_wanted(node) && is_open(node); };
  for (const UOp node : toposort(tensor, varies)) {
    for (const UOp source : node.sources()) {
      if (!is_wanted(source) || is_open(source)) continue;
      const Array array = fixed(source);
      Elements& known = elements_[source] = {};
      for (int64_t i = 0; i < array.size(); ++i) known.push_back(element_of(array.at(i)));
    }
    elements_.insert_or_assign(node, derived(node, reads_inputs));
  }
  return is_followed(tensor) ? &elements_.at(tensor) : nullptr;
}

ShapeValues::Elements ShapeValues::derived(UOp node, bool reads_inputs) {
  Elements result(element_count(node.shape()));
  if (!std::ranges::all_of(node.sources(), is_followed) || std::holds_alternative<SizeLists>(node.arg()))
    return result;
  if (const auto* var = std::get_if<VarArg>(&node.arg()))
    return {Size::sum_of({{{Size::Factor{{var->name, *var->min, *var->max}}}, 1}})};
  if (is_movement(node) || node.op() == Op::Gather) return moved_elements(node, reads_inputs);
  if (node.op() == Op::Reduce) return reduced_elements(node);
  if (node.op() == Op::Named) {
    const UOp body = inline_named(node.arg_as<NamedArg>(), node.sources());
    const Elements* elements = origins_of(body).sizes || (!reads_inputs && origins_of(body).inputs)
                                   ? elements_of(body, reads_inputs)
                                   : nullptr;
    return elements != nullptr ? *elements : result;
  }
  for (size_t i = 0; has_flag(node.op(), Elementwise) && i < result.size(); ++i) {
    Elements operands;
    for (const UOp source : node.sources())
      operands.push_back(elements_.at(source)[source.shape().empty() ? 0 : i]);
    result[i] = result_of(node.op(), node.dtype(), node.sources().back().dtype(), operands);
  }
  return result;
}

ShapeValues::Elements ShapeValues::moved_elements(UOp node, bool reads_inputs) {
  Elements result(element_count(node.shape()));
  UOps sources(node.sources().begin(), node.sources().end());
  sources[0] = labels_for(node[0]);
  if (node.op() == Op::Gather &&
      (origins_.at(node[1]).sizes || (!reads_inputs && origins_.at(node[1]).inputs)))
    return result;
  const Array labels = computed(node.with_sources(sources));
  for (int64_t i = 0; i < labels.size(); ++i) {
    const auto label = static_cast<size_t>(labels.at(i).as_int());
    result[i] = label == 0 ? Size(0) : elements_.at(node[0])[label - 1];
  }
  return result;
}

ShapeValues::Elements ShapeValues::reduced_elements(UOp node) const {
  const auto& [kind, axes] = node.arg_as<ReduceArg>();
  const Element start = element_of(identity(kind, node.dtype()));
  Elements totals(element_count(node.shape()), start);
  const Array labels = evaluate_tensor(broadcast_to(unsqueeze(labels_for(node), axes), node[0].shape()));
  for (int64_t i = 0; i < labels.size(); ++i) {
    Element& total = totals[static_cast<size_t>(labels.at(i).as_int()) - 1];
    const Element& term = elements_.at(node[0])[i];
    // The identity of a maximum or a minimum is too large for the arithmetic of sizes.
    total = start && total == start
                ? term
                : result_of(combiner(kind), node.dtype(), node.dtype(), Elements{total, term});
  }
  return totals;
}

}  // namespace tenet::onnx
