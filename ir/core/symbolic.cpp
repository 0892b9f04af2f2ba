#include "ir/core/symbolic.h"

#include <algorithm>
#include <set>

#include "ir/core/build.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"

namespace tenet {
namespace {

std::vector<SizeVar> variables_among(const UOps& nodes) {
  std::set<SizeVar> found;
  for (const UOp node : nodes) {
    // These take their sizes from their sources.
    if (has_flag(node.op(), Elementwise)) continue;
    std::ranges::move(variables_named_by(node), std::inserter(found, found.end()));
  }
  return {found.begin(), found.end()};
}

}  // namespace

SizeLists size_lists(Op op, const Arg& arg) {
  const bool takes_two = op == Op::Pad || op == Op::Shrink;
  const auto* lists = std::get_if<SizeLists>(&arg);
  if (lists != nullptr && lists->size() == (takes_two ? 2 : 1) && !std::ranges::all_of(*lists, all_fixed))
    return *lists;
  if (const auto* shape = std::get_if<Ints>(&arg); shape != nullptr && !takes_two) return {sizes_of(*shape)};
  if (const auto* pad = std::get_if<PadArg>(&arg); pad != nullptr && op == Op::Pad)
    return {sizes_of(pad->before), sizes_of(pad->after)};
  if (const auto* box = std::get_if<ShrinkArg>(&arg); box != nullptr && op == Op::Shrink)
    return {sizes_of(box->start), sizes_of(box->size)};
  fail("`{}` was given the wrong kind of argument", op);
}

UOp moved(Op op, UOp tensor, SizeLists lists) {
  Graph& graph = tensor.graph();
  if (!std::ranges::all_of(lists, all_fixed)) return graph.make(op, {tensor}, std::move(lists));
  if (op == Op::Pad) return graph.make(op, {tensor}, PadArg{bounds_of(lists.at(0)), bounds_of(lists.at(1))});
  if (op == Op::Shrink)
    return graph.make(op, {tensor}, ShrinkArg{bounds_of(lists.at(0)), bounds_of(lists.at(1))});
  return graph.make(op, {tensor}, bounds_of(lists.at(0)));
}

UOp broadcast_to_sizes(UOp tensor, const Sizes& sizes) {
  Sizes own = tensor.sizes();
  if (own.size() > sizes.size()) fail("cannot broadcast {} to {}", to_string(own), to_string(sizes));
  if (own.size() < sizes.size()) {
    own.insert(own.begin(), sizes.size() - own.size(), 1);
    tensor = moved(Op::Reshape, tensor, {own});
  }
  return own == sizes ? tensor : moved(Op::Expand, tensor, {sizes});
}

Sizes broadcast_sizes(const Sizes& a, const Sizes& b) {
  Sizes merged = a;
  if (merged.size() < b.size()) merged.insert(merged.begin(), b.size() - merged.size(), 1);
  for (size_t back = 1; back <= b.size(); ++back) {
    Size& size = merged[merged.size() - back];
    const Size& other = b[b.size() - back];
    if (size == 1) size = other;
    if (other != 1 && other != size) {
      fail_for_want_of({SizeNeed::Equal, size, other}, "the shapes {} and {} do not broadcast together",
                       to_string(a), to_string(b));
    }
  }
  return merged;
}

UOp iota(Graph& graph, DType type, const Size& size) {
  const UOp longest = graph.make(Op::Iota, {}, IotaArg{type, size.greatest()});
  return size.is_fixed() ? longest : moved(Op::Shrink, longest, {Sizes{0}, Sizes{size}});
}

UOp positions_in(Graph& graph, const Sizes& sizes) {
  const UOp flat = iota(graph, DType::I64, product_of(sizes));
  return sizes.size() == 1 ? flat : moved(Op::Reshape, flat, {sizes});
}

UOp size_node(Graph& graph, const Size& size, DType type) {
  return size.folded<UOp>(
      [&](int64_t number) { return graph.constant(type, number); },
      [&](const SizeVar& x) { return graph.make(Op::Var, {}, VarArg{x.name, type, x.least, x.greatest}); },
      [&](Op op, UOp a, UOp b) { return graph.make(op, {a, b}); });
}

Sizes with_variables_replaced(Sizes sizes, const std::function<Size(const SizeVar&)>& value_of) {
  for (Size& size : sizes) size = size.folded<Size>(std::identity(), value_of, size_operation);
  return sizes;
}

Size with_value(const Size& size, const SizeVar& x, const Size& value) {
  return with_variables_replaced({size}, [&](const SizeVar& y) { return y == x ? value : Size(y); })[0];
}

Size size_between(const std::string& name, int64_t least, int64_t greatest) {
  return least == greatest ? Size(least) : Size(SizeVar{name, least, greatest});
}

std::vector<SizeVar> variables_named_by(UOp node) {
  std::vector<SizeVar> found;
  const auto add = [&](const Sizes& sizes) {
    for (const Size& size : sizes) std::ranges::copy(size.variables(), std::back_inserter(found));
  };
  if (node.is_symbolic()) add(node.sizes());
  if (const auto* lists = std::get_if<SizeLists>(&node.arg())) std::ranges::for_each(*lists, add);
  const auto* var = std::get_if<VarArg>(&node.arg());
  if (var != nullptr && var->name != kCoreId && var->min && var->max)
    found.push_back({var->name, *var->min, *var->max});
  return found;
}

std::vector<SizeVar> variables_named_in(std::span<const UOp> roots) {
  return variables_among(toposort(roots));
}

std::vector<SizeVar> size_variables(UOp root) {
  const UOps nodes = toposort(root);
  std::vector<SizeVar> found = variables_among(nodes);
  for (const UOp node : nodes) {
    if (node.op() == Op::Measure) std::erase(found, measured_variable(node));
  }
  return found;
}

}  // namespace tenet
