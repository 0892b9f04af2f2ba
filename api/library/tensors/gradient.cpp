#include "front/transforms/gradient.h"

#include <tenet/ops.h>

#include <algorithm>
#include <numeric>

#include "api/library/tensors/promotion.h"
#include "api/library/tensors/trace.h"
#include "ir/core/build.h"

namespace tenet::api {
namespace {

thread_local int open_differentiations = 0;

/// A Differentiation that is open while this lives.
class Opening {
 public:
  Opening() { ++open_differentiations; }
  Opening(const Opening&) = delete;
  ~Opening() {
    --open_differentiations;
    differentiation_->is_open = false;
  }

  Tensor stand_in_for(const Tensor& x) const {
    const LazyNode::Definition alias{Op::Param, {}, {Access::node(x)}};
    return Access::tensor(
        std::make_shared<LazyNode>(Access::node(x)->type(), alias, false, differentiation_));
  }

 private:
  static inline std::atomic<uint64_t> opened = 0;
  std::shared_ptr<Differentiation> differentiation_ = std::make_shared<Differentiation>(++opened);
};

/// `cotangents_for` is given the outputs.
Vjp differentiated(const Function& f, const Tensors& inputs,
                   const std::function<Tensors(const Tensors&)>& cotangents_for) {
  const Opening opening;
  Tensors stand_ins;
  for (const Tensor& x : inputs) stand_ins.push_back(opening.stand_in_for(x));
  const Tensors outputs = f(stand_ins);
  const Tensors cotangents = cotangents_for(outputs);
  return for_caller([&] {
    Graph graph;
    Lowering lowering(graph, [&](const LazyPointer& node, const LazyNode::Definition& definition) {
      const bool is_leaf = node->is_open_stand_in() || !(node->is_traced() || node->is_transparent()) ||
                           (definition.sources.empty() && definition.op != Op::Const);
      return is_leaf ? lowering.new_param(node->type()) : UOp();
    });
    const UOps params = lowering.lower(stand_ins);
    UOps results = lowering.lower(outputs);
    for (UOp& result : results) result = with_derivatives_known(result);
    const UOps gradients = tenet::vjp(results, lowering.lower(cotangents), params);
    const MathLimit limit(lowering.math());
    for (size_t i = 0; i < params.size(); ++i)
      lowering.replace(params[i], converted(inputs[i], inputs[i].dtype()));
    const auto lifted = [&](const UOps& nodes) {
      return lowering.lift(concatenated(nodes, findings_of(lowering.checks())), lowering.checks());
    };
    return Vjp{lifted(results), lifted(gradients)};
  });
}

}  // namespace

bool is_differentiating() { return open_differentiations > 0; }

Vjp vjp(const Function& f, const Tensors& inputs, const Tensors& cotangents) {
  if (!f) refuse("there is no function to differentiate");
  return differentiated(f, inputs, [&](const Tensors& outputs) {
    Tensors typed = cotangents;
    for (size_t i = 0; i < std::min(typed.size(), outputs.size()); ++i)
      typed[i] = adapted(typed[i], outputs[i].dtype());
    return typed;
  });
}

Function value_and_grad(Loss f, std::vector<size_t> arguments) {
  if (!f) refuse("there is no function to differentiate");
  return [f = std::move(f), arguments = std::move(arguments)](const Tensors& given) {
    std::vector<size_t> chosen = arguments;
    if (chosen.empty()) {
      chosen.resize(given.size());
      std::iota(chosen.begin(), chosen.end(), 0);
    }
    Tensors inputs;
    for (const size_t position : chosen) {
      if (position >= given.size()) refuse("there is no argument {} among {}", position, given.size());
      if (std::ranges::count(chosen, position) > 1) refuse("argument {} is named twice", position);
      inputs.push_back(given[position]);
    }
    const Function loss = [&](const Tensors& stand_ins) {
      Tensors all = given;
      for (size_t i = 0; i < chosen.size(); ++i) all[chosen[i]] = stand_ins[i];
      return Tensors{f(all)};
    };
    Vjp result = differentiated(loss, inputs, [](const Tensors& outputs) {
      if (outputs[0].rank() != 0 || !is_float(outputs[0]))
        refuse("a loss is one float, not {}; reduce it, or use `vjp`", Access::node(outputs[0])->type());
      return Tensors{ones({}, outputs[0].dtype())};
    });
    result.gradients.insert(result.gradients.begin(), result.outputs[0]);
    return result.gradients;
  };
}

Function grad(Loss f, std::vector<size_t> arguments) {
  return [both = value_and_grad(std::move(f), std::move(arguments))](const Tensors& given) {
    Tensors results = both(given);
    results.erase(results.begin());
    return results;
  };
}

}  // namespace tenet::api
