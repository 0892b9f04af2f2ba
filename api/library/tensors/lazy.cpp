#include "api/library/tensors/lazy.h"

#include <algorithm>

#include "backends/driver/backend.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/traverse.h"

namespace tenet::api {
namespace {

thread_local Math loosest_math = Math::Fast;

Tensor built_in_graph(const Tensors& operands, const std::function<UOp(Graph&, const UOps&)>& build) {
  return for_caller([&] {
    Graph graph;
    Lowering lowering(graph, [&](const LazyPointer& node, const LazyNode::Definition& definition) {
      return node->is_transparent() && definition.op != Op::Data ? UOp() : lowering.new_param(node->type());
    });
    return lowering.lift(UOps{build(graph, lowering.lower(operands))})[0];
  });
}

}  // namespace

MathLimit::MathLimit(Math math) : outer_(std::exchange(loosest_math, std::min(loosest_math, math))) {}
MathLimit::~MathLimit() { loosest_math = outer_; }

Math promise_of(const Options& options) { return options.backend == kEvaluator ? Math::Exact : options.math; }

Options limited(Options options, Math math) {
  options.math = std::min(options.math, math);
  return options;
}

LazyNode::LazyNode(TensorType type, Definition definition, bool is_weak,
                   std::shared_ptr<const Differentiation> stands_in_for)
    : type_(std::move(type)),
      is_weak_(is_weak),
      is_abstract_(definition.op == Op::Param && definition.sources.empty()),
      own_(std::move(stands_in_for)),
      outermost_(own_),
      is_smooth_(own_ != nullptr),
      math_(loosest_math),
      definition_(std::move(definition)) {
  for (const LazyPointer& source : definition_.sources) {
    is_abstract_ |= source->is_abstract_;
    is_smooth_ |= source->carries_gradient() && is_float(type_.dtype) && definition_.op != Op::Detach;
    const auto& theirs = source->outermost_;
    if (theirs && theirs->is_open && (!outermost_ || theirs->number < outermost_->number))
      outermost_ = theirs;
  }
  const Op op = definition_.op;
  if (op == Op::Reshape || op == Op::Expand) broadcasts_ = definition_.sources[0]->broadcasts_ + 1;
  is_transparent_ = op == Op::Const || broadcasts_ == 1 || broadcasts_ == 2;
  if (op == Op::Data) elements_ = std::get<Array>(definition_.arg);
  if (op == Op::Const)
    elements_.emplace(type_.dtype, tenet::Shape()).set(0, std::get<Scalar>(definition_.arg));
}

LazyNode::~LazyNode() {
  thread_local std::vector<LazyPointer>* orphans = nullptr;
  if (orphans != nullptr) {
    std::ranges::move(definition_.sources, std::back_inserter(*orphans));
    return;
  }
  orphans = &definition_.sources;
  while (!orphans->empty()) {
    const LazyPointer last = std::move(orphans->back());
    orphans->pop_back();
  }
  orphans = nullptr;
}

LazyNode::Definition LazyNode::definition() const {
  const std::scoped_lock lock(mutex_);
  return definition_;
}

std::optional<Array> LazyNode::elements() const {
  const std::scoped_lock lock(mutex_);
  return elements_;
}

void LazyNode::keep(Array elements) {
  Definition earlier;  // freed after the lock is
  const std::scoped_lock lock(mutex_);
  if (elements_) return;
  elements_ = elements;
  if (!is_traced()) earlier = std::exchange(definition_, {Op::Data, std::move(elements)});
}

Tensor tensor_of(const Array& elements) {
  return Access::tensor(
      std::make_shared<LazyNode>(type_of(elements), LazyNode::Definition{Op::Data, elements}));
}

Array elements_of(const Tensor& x) {
  if (std::optional<Array> known = Access::node(x)->elements()) return std::move(*known);
  eval({x});
  return Access::node(x)->elements().value();
}

Tensor placeholder(const TensorType& type) {
  return Access::tensor(std::make_shared<LazyNode>(type, LazyNode::Definition{Op::Param}));
}

Tensor weakened(const Tensor& x) {
  const LazyPointer node = Access::node(x);
  LazyNode::Definition definition = node->definition();
  if (definition.op != Op::Const) definition = {Op::Cast, node->type().dtype, {node}};
  return Access::tensor(std::make_shared<LazyNode>(node->type(), std::move(definition), true));
}

Tensor with_checks(const Tensor& x, const Tensors& findings, std::vector<DataCheck> checks) {
  if (findings.empty()) return x;
  const LazyPointer node = Access::node(x);
  LazyNode::Definition definition{Op::Param, {}, {node}, std::move(checks)};
  for (const Tensor& finding : findings) definition.sources.push_back(Access::node(finding));
  return Access::tensor(std::make_shared<LazyNode>(node->type(), std::move(definition), node->is_weak()));
}

UOp Lowering::made(const LazyNode::Definition& definition, const UOps& sources) {
  UOps callees;
  for (const auto& function : definition.callees) callees.push_back(copy_into(graph_, function->body));
  if (definition.op != Op::Param)
    return graph_.make(definition.op, concatenated(callees, sources), definition.arg);
  for (size_t i = 1; i < sources.size(); ++i) {
    if (findings_.insert(sources[i]).second)
      checks_.emplace_back(definition.checks[i - 1]).finding = sources[i];
  }
  return sources[0];
}

UOp Lowering::new_param(const TensorType& type) {
  return make_param(graph_, fmt::format("argument {}", params_++), type);
}

UOp Lowering::lower(const Tensor& x) {
  struct Visit {
    LazyPointer node;
    LazyNode::Definition definition;
    UOps sources;
  };
  std::vector<Visit> path;
  const auto finish = [&](const LazyPointer& node, UOp result) {
    lowered_.emplace(node, result);
    if (!node->is_weak() || !result.is_const()) lifted_.emplace(result, node);
  };
  const auto enter = [&](const LazyPointer& node) {
    if (lowered_.contains(node)) return;
    LazyNode::Definition definition = node->definition();
    if (const UOp leaf = leaf_(node, definition)) return finish(node, leaf);
    if (definition.op == Op::Param && definition.sources.empty())
      refuse(
          "a tensor of {} has no elements: it was made while a function was traced, from an argument or a "
          "State",
          node->type());
    if (!definition.sources.empty()) math_ = std::min(math_, node->math());
    path.push_back({node, std::move(definition)});
  };
  for (enter(Access::node(x)); !path.empty();) {
    auto& [node, definition, sources] = path.back();
    if (sources.size() == definition.sources.size()) {
      finish(node, made(definition, sources));
      path.pop_back();
    } else if (const auto next = lowered_.find(definition.sources[sources.size()]); next != lowered_.end()) {
      sources.push_back(next->second);
    } else {
      enter(LazyPointer(definition.sources[sources.size()]));
    }
  }
  return lowered_.at(Access::node(x));
}

UOps Lowering::lower(const Tensors& tensors) {
  UOps nodes;
  for (const Tensor& x : tensors) nodes.push_back(lower(x));
  return nodes;
}

void Lowering::replace(UOp param, const Tensor& x) {
  std::erase_if(lifted_, [](const auto& entry) { return !entry.first.sources().empty(); });
  lifted_[param] = Access::node(x);
}

Tensors Lowering::lift(std::span<const UOp> nodes, std::span<const DataCheck> checks) {
  for (const UOp node :
       toposort(nodes, [&](UOp next) { return next.op() != Op::Sink && !lifted_.contains(next); })) {
    // A tensor may outlive a model, and its mapped file.
    LazyNode::Definition definition{node.op(),
                                    node.op() == Op::Data ? node.arg_as<Array>().in_memory() : node.arg()};
    for (const UOp callee : callees_of(node)) {
      if (!functions_.contains(callee)) {
        const auto function = std::make_shared<LazyFunction>();
        function->body = copy_into(function->graph, callee);
        functions_.emplace(callee, function);
      }
      definition.callees.push_back(functions_.at(callee));
    }
    for (const UOp source : node.sources().subspan(definition.callees.size()))
      definition.sources.push_back(lifted_.at(source));
    lifted_.emplace(node, std::make_shared<LazyNode>(type_of(node), std::move(definition)));
  }
  Tensors results;
  for (const UOp node : nodes) results.push_back(Access::tensor(lifted_.at(node)));
  const Tensors findings(results.end() - std::ssize(checks), results.end());
  results.resize(nodes.size() - checks.size());
  for (Tensor& result : results) result = with_checks(result, findings, {checks.begin(), checks.end()});
  return results;
}

Tensor built(const Tensors& operands, const std::function<UOp(const UOps&)>& build) {
  return built_in_graph(operands, [&](Graph& /*graph*/, const UOps& nodes) { return build(nodes); });
}

Tensor built(const Tensor& x, const std::function<UOp(UOp)>& build) {
  return built(Tensors{x}, [&](const UOps& nodes) { return build(nodes[0]); });
}

Tensor built(const std::function<UOp(Graph&)>& build) {
  return built_in_graph({}, [&](Graph& graph, const UOps& /*nodes*/) { return build(graph); });
}

}  // namespace tenet::api
