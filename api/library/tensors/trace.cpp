#include "api/library/tensors/trace.h"

#include <algorithm>
#include <utility>

#include "api/library/tensors/promotion.h"
#include "ir/core/build.h"
#include "ir/core/traverse.h"

namespace tenet::api {
namespace {

/// The States that the function on this thread has used so far.
class Tracer {
 public:
  struct Use {
    std::shared_ptr<StateCell> cell;
    Tensor first;
    std::optional<Tensor> next;
  };

  Tracer() : outer_(std::exchange(current, this)) {}
  Tracer(const Tracer&) = delete;
  ~Tracer() { current = outer_; }

  Use& use_of(const std::shared_ptr<StateCell>& cell) {
    const auto known = std::ranges::find(uses, cell, &Use::cell);
    return known != uses.end() ? *known : uses.emplace_back(cell, placeholder(cell->type));
  }

  static inline thread_local Tracer* current = nullptr;
  std::vector<Use> uses;

 private:
  Tracer* outer_;
};

}  // namespace

State::State(const Tensor& initial) {
  const TensorType& type = Access::node(initial)->type();
  if (!type.sizes.empty()) refuse("a State needs fixed sizes, not {}", type);
  cell_ = std::make_shared<StateCell>(type, converted(initial, initial.dtype()));
}

Tensor State::get() const {
  const auto cell = std::static_pointer_cast<StateCell>(cell_);
  if (Tracer::current != nullptr) {
    const Tracer::Use& use = Tracer::current->use_of(cell);
    return use.next.value_or(use.first);
  }
  if (!cell->value) cell->value = for_caller([&] { return tensor_of(cell->live.snapshot()); });
  return *cell->value;
}

void State::set(const Tensor& value) const {
  const auto cell = std::static_pointer_cast<StateCell>(cell_);
  const Tensor typed = adapted(value, outer(cell->type.dtype));
  if (Access::node(typed)->type() != cell->type)
    refuse("a State of {} cannot be set to {}", cell->type, Access::node(typed)->type());
  if (Tracer::current != nullptr) {
    Tracer::current->use_of(cell).next = typed;
  } else {
    *cell = {cell->type, typed};
  }
}

bool is_tracing() { return Tracer::current != nullptr; }

Names numbered_results(size_t count) {
  Names names;
  while (names.size() < count) names.push_back(fmt::format("result {}", names.size()));
  return names;
}

Trace trace(Graph& graph, const Function& f, std::span<const UOp> params,
            const std::function<Names(size_t)>& names_for) {
  Tracer tracer;
  std::unordered_map<LazyPointer, UOp> param_of;
  Tensors arguments;
  for (const UOp param : params)
    param_of[Access::node(arguments.emplace_back(placeholder(type_of(param))))] = param;
  Tensors outputs = in_host([&] { return f(arguments); });

  Trace traced{.results = outputs.size()};
  Names names = names_for(outputs.size());
  for (const auto& [cell, first, next] : tracer.uses) {
    Trace::Use& use = traced.states.emplace_back(cell, fmt::format("state {}", traced.states.size()));
    param_of[Access::node(first)] = make_param(graph, use.name, cell->type, next.has_value());
    if (!next) continue;
    use.result = outputs.size();
    outputs.push_back(*next);
    names.push_back(use.name);
  }
  if (outputs.empty()) refuse("the function gives no tensor and sets no State");
  Lowering lowering(graph, [&](const LazyPointer& node, const LazyNode::Definition& /*definition*/) {
    const auto param = param_of.find(node);
    return param == param_of.end() ? UOp() : param->second;
  });
  traced.sink = graph.make(Op::Sink, lowering.lower(outputs), names);
  traced.checks = lowering.checks();
  traced.math = lowering.math();
  for (const UOp param : find_all(with_extra_results(traced.sink, findings_of(traced.checks)), Op::Param)) {
    const auto use = std::ranges::find(traced.states, param.arg_as<ParamArg>().name, &Trace::Use::name);
    if (use != traced.states.end()) use->is_read = true;
  }
  return traced;
}

}  // namespace tenet::api
