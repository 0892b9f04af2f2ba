#include "verify/equiv/scalar_form.h"

#include <algorithm>

#include "ir/core/build.h"

namespace tenet::equiv {
namespace {

constexpr int64_t kLongestFold = 32;
constexpr int kMostRuns = 256;
constexpr size_t kMostReads = 128;
constexpr size_t kMostNodes = 4'000;

void check_size(bool is_small) {
  if (!is_small) fail("it is too large to write out for the solver");
}

UOp unrolled(UOp fold, std::span<const UOp> sources) {
  int64_t steps = 1;
  for (const UOp range : fold.bound_ranges())
    check_size((steps *= std::min(range.extent(), kLongestFold + 1)) <= kLongestFold);
  const ReduceKind kind = fold.arg_as<ReduceKind>();
  UOp total = sources[0];
  for (int64_t step = 0; step < steps; ++step) {
    NodeMap counters;
    int64_t stride = steps;
    for (const UOp range : fold.bound_ranges())
      counters[range] = fold.graph().index(step / (stride /= range.extent()) % range.extent());
    const auto operand = [&](size_t position) { return substitute(sources[position], counters); };
    total = kind == ReduceKind::Dot ? fold.graph().make(Op::Fma, {operand(1), operand(2), total})
                                    : binary(combiner(kind), total, operand(1));
  }
  check_size(toposort(total).size() <= kMostNodes);
  return total;
}

/// A choice among the runs of equal elements, or null if there are too many.
UOp looked_up(Graph& graph, const Array& table, const UOps& indices) {
  UOp flat = graph.index(0);
  for (size_t axis = 0; axis < indices.size(); ++axis) flat = flat * table.shape()[axis] + indices[axis];
  UOp value = graph.constant(table.at(0));
  int runs = 1;
  for (int64_t position = 1; position < table.size(); ++position) {
    if (table.at(position) == table.at(position - 1)) continue;
    if (++runs > kMostRuns) return {};
    value = where(less(flat, position), value, graph.constant(table.at(position)));
  }
  return value;
}

}  // namespace

UOp ScalarForm::own(VarArg variable) {
  while (std::ranges::count(sizes_, variable.name, &SizeVar::name) != 0) variable.name += '_';
  return *own_.insert(comparer_.graph().make(Op::Var, {}, variable)).first;
}

UOp ScalarForm::of(UOp expression) {
  const UOp flat = transform(expression, [](UOp node, std::span<const UOp> sources) {
    return node.op() == Op::Fold ? unrolled(node, sources) : node.with_sources(sources);
  });
  check_size(toposort(flat).size() <= kMostNodes);
  return comparer_.simplified(transform(comparer_.simplified(flat), [&](UOp node,
                                                                        std::span<const UOp> sources) {
    if (node.op() == Op::Range) {
      return own({fmt::format("counter{}", node.arg_as<RangeArg>().id), DType::Index, 0, node.extent() - 1});
    }
    if (node.op() != Op::Load) return node.with_sources(sources);
    const std::span<const UOp> place = sources[0].sources();
    return read(elements_.memories()[place[0].arg_as<BufferArg>().id], {place.begin() + 1, place.end()});
  }));
}

/// An element that is out of range is never used, so it may be any value too.
UOp ScalarForm::read(UOp memory, const UOps& indices) {
  Graph& graph = comparer_.graph();
  if (memory.op() == Op::Data) {
    if (const UOp entry = looked_up(graph, memory.arg_as<Array>(), indices)) return entry;
  }
  UOp value = own({fmt::format("element{}", reads_.size()), memory.dtype()});
  const UOp variable = value;
  for (const Read& earlier : reads_) {
    if (earlier.memory != memory) continue;
    if (earlier.indices == indices) return earlier.value;
    UOp is_same = graph.boolean(true);
    for (size_t axis = 0; axis < indices.size(); ++axis)
      is_same = is_same & binary(Op::Eq, indices[axis], earlier.indices[axis]);
    value = where(is_same, earlier.value, value);
  }
  check_size(reads_.size() < kMostReads);
  reads_.push_back({memory, indices, value});
  tensors_.emplace(variable, memory);
  return value;
}

std::optional<Lead> ScalarForm::lead_from(NodeValues values) const {
  const auto value_of = [&](UOp node) {
    evaluate_terms(toposort(node), values, [](UOp var) {
      return Scalar::from_int(var.dtype(), var.arg_as<VarArg>().min.value_or(0));
    });
    return values.at(node);
  };
  Lead lead;
  for (const auto& [memory, indices, value] : reads_) {
    if (memory.op() == Op::Data) continue;
    if (memory.op() != Op::Param) return std::nullopt;
    Ints index;
    for (const UOp entry : indices) index.push_back(static_cast<int64_t>(value_of(entry).as_int()));
    lead.elements.push_back({memory.arg_as<ParamArg>().name, index, value_of(value)});
  }
  for (const auto& [node, value] : values) {
    const auto* var = std::get_if<VarArg>(&node.arg());
    if (var != nullptr && !own_.contains(node)) lead.sizes[var->name] = static_cast<int64_t>(value.as_int());
  }
  return lead;
}

}  // namespace tenet::equiv
