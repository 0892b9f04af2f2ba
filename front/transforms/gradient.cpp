#include "front/transforms/gradient.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "front/ops/sorting.h"
#include "front/transforms/control_gradient.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/named/inlining.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "passes/observer.h"
#include "rules/engine/directed.h"
#include "rules/engine/shipped.h"
#include "support/suggest.h"

namespace tenet {
namespace {

/// How a node follows the inputs.
enum class Dependence : uint8_t {
  None,    ///< not at all, or only by jumps, as a comparison does
  Smooth,  ///< as a float that gradients pass through
  Bits,    ///< by way of a bitcast, so that it has no derivative
};

/// The terms of a matrix product or a convolution: operands that are broadcast, multiplied and summed.
bool is_contracted(UOp node, UOp cotangent) {
  return node.op() == Op::Mul && cotangent.op() == Op::Expand && node[0] != node[1] &&
         (node[0].op() == Op::Expand || node[1].op() == Op::Expand);
}

bool is_finite_nonzero_constant(UOp x) {
  const std::optional<Scalar> value = ops::uniform_value(x);
  return value && std::isfinite(value->as_double()) && value->as_double() != 0;
}

/// Where an elementwise node adds nothing to the cotangent of its source at `position`, whatever else is
/// infinite or NaN. It is null if the rule's own arithmetic is left to say so.
UOp where_nothing_passes(UOp node, size_t position, UOp cotangent) {
  const auto is_zero = [](UOp x) { return binary(Op::Eq, x, constant_like(x, 0)); };
  const Op op = node.op();
  if (op == Op::Sqrt || has_flag(op, Transcendental)) return is_zero(cotangent);
  const bool multiplies = op == Op::Mul || op == Op::Div || (op == Op::Fma && position < 2);
  // A choice among its terms would keep a matrix product's gradient from being one too.
  if (!multiplies || is_contracted(node, cotangent)) return {};
  const UOp other = node[1 - position];
  if (op == Op::Div && position == 0) return is_finite_nonzero_constant(other) ? UOp() : is_zero(cotangent);
  if (!is_finite_nonzero_constant(other)) return is_zero(cotangent) | is_zero(other);
  return op == Op::Div ? is_zero(cotangent) : UOp();
}

/// The product along an axis, as a tree of multiplications. The axis stays, at size 1.
UOp multiplied_out(UOp x, int64_t axis) {
  const UOp one = constant_like(x, 1);
  const Size size = ops::size_of(x, axis);
  if (!size.is_fixed() || size == 0) {
    x = ops::pad(x, ops::widths_on_axis(x, axis, 1, 0), one);
    for (int64_t distance = 1; distance < size.greatest(); distance *= 2)
      x = x * ops::shifted(x, axis, distance, one);
    return ops::narrow(x, axis, size, 1);
  }
  for (int64_t left = size.constant(); left > 1; left = (left + 1) / 2) {
    const UOp even = ops::pad(x, ops::widths_on_axis(x, axis, 0, left % 2), one);
    const UOp pairs = ops::split_axis(even, axis, {(left + 1) / 2, 2});
    x = ops::squeeze(ops::narrow(pairs, axis + 1, 0, 1) * ops::narrow(pairs, axis + 1, 1, 1), {axis + 1});
  }
  return x;
}

/// Whether the table has a row for each operand of a named op that is not a constant.
bool has_own_derivative(UOp call) {
  return std::ranges::all_of(std::views::iota(size_t{0}, call.sources().size()), [&](size_t position) {
    return call[position].is_const() || std::ranges::any_of(gradient_rules(), [&](const Rule& rule) {
             return static_cast<bool>(apply_derivative(rule, call, position, call));
           });
  });
}

class Differentiation {
 public:
  Differentiation(std::span<const UOp> outputs, std::span<const UOp> inputs, Observer* observer)
      : observer_(observer) {
    for (const UOp input : inputs) dependence_[input] = Dependence::Smooth;
    order_ =
        toposort(outputs, [&](UOp node) { return node.op() != Op::Sink && !dependence_.contains(node); });
    for (const UOp node : order_) {
      for (const UOp callee : callees_of(node)) dependence_[callee] = Dependence::None;
      dependence_[node] = dependence_of(node);
      if (is_function_call(node)) results_of_call_[key_of_call(node)].push_back(node);
    }
  }

  void add(UOp node, UOp cotangent) {
    const std::optional<Scalar> uniform = ops::uniform_value(cotangent);
    if (dependence_.at(node) == Dependence::None || (uniform && uniform->as_double() == 0)) return;
    UOp& total = cotangents_[node];
    total = total ? total + cotangent : cotangent;
  }

  void run() {
    for (const UOp node : std::views::reverse(order_)) {
      if (is_function_call(node)) {
        pull_back_call(node);
      } else if (const auto found = cotangents_.find(node); found != cotangents_.end()) {
        pull_back(node, found->second);
      }
    }
  }

  UOp cotangent_of(UOp input) const {
    const auto found = cotangents_.find(input);
    if (found != cotangents_.end()) return found->second;
    return ops::full(input.graph(), input.sizes(), Scalar::from_int(input.dtype(), 0));
  }

 private:
  Dependence dependence_of(UOp node) const {
    if (node.op() == Op::Detach || has_flag(node.op(), Comparison)) return Dependence::None;
    Dependence most = Dependence::None;
    for (const UOp source : node.sources()) most = std::max(most, dependence_.at(source));
    if (most == Dependence::None) return most;
    if (node.op() == Op::Bitcast) return Dependence::Bits;
    if (is_float(node.dtype()))
      return node.op() == Op::Cast && !is_float(node[0].dtype()) ? most : Dependence::Smooth;
    return most == Dependence::Bits ? most : Dependence::None;
  }

  /// All the results of a loop or a branch go together, once the last has its cotangent.
  void pull_back_call(UOp node) {
    const UOps& results = results_of_call_.at(key_of_call(node));
    if (node != results[0]) return;
    UOps cotangents(node[0].sources().size());
    for (const UOp result : results) {
      if (cotangents_.contains(result)) cotangents[result_position(result)] = cotangents_.at(result);
    }
    if (std::ranges::count(cotangents, UOp()) == std::ssize(cotangents)) return;
    for (const UOp source : node.sources()) refuse_bits(source);
    const auto is_wanted = [&](UOp operand) {
      const auto found = dependence_.find(operand);
      return found != dependence_.end() && found->second == Dependence::Smooth;
    };
    for (const auto& [operand, share] : pull_back_control(node, cotangents, is_wanted, observer_))
      add(operand, share);
  }

  void refuse_bits(UOp node) const {
    if (dependence_.at(node) == Dependence::Bits)
      fail<NoDerivative>(
          "`bitcast` has no derivative, nor has a Resize by its region or scales, and {} depends on one; "
          "`detach` it to hold it constant",
          type_of(node));
  }

  void pull_back(UOp node, UOp cotangent) {
    refuse_bits(node);
    // A gradient gets its tensor's annotation, so that it lies on the same devices.
    if (has_flag(node.op(), Annotation)) return add(node[0], node.with_sources({&cotangent, 1}));
    for (size_t position = 0; position < node.sources().size(); ++position) {
      const UOp source = node[position];
      if (is_float(source.dtype()) && dependence_.at(source) != Dependence::None)
        add(source, contribution(node, position, cotangent));
    }
  }

  /// A Put, a product, and an op on a scalar beside a tensor, are each short for ops that have rules.
  UOp contribution(UOp node, size_t position, UOp cotangent) const {
    if (node.op() == Op::Put) {
      const UOp flat = node.graph().make(
          Op::Scatter, {ops::flatten(node[0]), ops::flatten(node[1]), ops::flatten(node[2])}, int64_t{0});
      return ops::view(by_rule(flat, position, ops::flatten(cotangent)), node[position].sizes());
    }
    if (node.op() == Op::Reduce && node.arg_as<ReduceArg>().kind == ReduceKind::Product) {
      UOp product = ops::widen(node[0]);
      for (const int64_t axis : node.arg_as<ReduceArg>().axes) product = multiplied_out(product, axis);
      product = ops::astype(ops::view(product, node.sizes()), node.dtype());
      return vjp({&product, 1}, {&cotangent, 1}, node.sources(), observer_)[0];
    }
    UOp result = by_rule(node, position, cotangent);
    if (!has_flag(node.op(), Elementwise)) return result;
    // Only a NaN is replaced. A result of 0 is kept, since its own derivative need not be 0.
    if (const UOp is_blocked = where_nothing_passes(node, position, cotangent)) {
      const UOp zero = constant_like(result, 0);
      result = where(is_blocked & binary(Op::Ne, result, zero), zero, result);
    }
    for (UOp spread = broadcast_to_sizes(node[position], node.sizes()); spread != node[position];
         spread = spread[0])
      result = by_rule(spread, 0, result);
    return result;
  }

  UOp by_rule(UOp node, size_t position, UOp cotangent) const {
    const Given given{.marks = node.op() == Op::Expand ? widened_axes(node) : Ints(),
                      .scatter_sum = ops::scatter_sum};
    for (const Rule& rule : gradient_rules()) {
      const UOp result = apply_derivative(rule, node, position, cotangent, given);
      if (!result) continue;
      if (observer_ != nullptr) observer_->rule_applied(rule);
      return result;
    }
    fail<NoDerivative>("`{}` has no derivative", node.op());
  }

  Observer* observer_;
  UOps order_;
  std::unordered_map<UOp, Dependence> dependence_;
  NodeMap cotangents_;
  std::map<CallKey, UOps> results_of_call_;  ///< those that are used, in order
};

const std::string& name_of(UOp param) { return param.arg_as<ParamArg>().name; }

size_t position_among(const Names& names, const std::string& name, std::string_view what) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  fail("the program has no {} `{}`{}", what, name,
       did_you_mean(name, std::vector<std::string_view>(names.begin(), names.end())));
}

/// A program that gains inputs and outputs.
class Extension {
 public:
  // Inlining drops an input that only an empty product reads, but that still has a gradient.
  explicit Extension(UOp sink) : sink_(with_derivatives_known(sink)), params_(find_all(sink, Op::Param)) {
    std::ranges::sort(params_, {}, &UOp::id);
    taken_.insert(names().begin(), names().end());
    for (const UOp param : params_) taken_.insert(name_of(param));
    for (const SizeVar& size : variables_named_in({&sink_, 1})) taken_.insert(size.name);
  }

  const Names& names() const { return sink_.arg_as<Names>(); }
  std::span<const UOp> outputs() const { return sink_.sources(); }

  std::string new_name(std::string name, std::string_view ending) {
    while (!taken_.insert(name += ending).second) {
    }
    return name;
  }

  UOp with_gradients(std::span<const UOp> outputs, std::span<const UOp> cotangents, const Names& wanted,
                     Observer* observer) {
    if (outputs.empty()) fail<NoDerivative>("the program has no float output to differentiate");
    const UOps inputs = inputs_named(wanted);
    Names all = names();
    for (const UOp input : inputs) all.push_back(new_name(name_of(input), ".grad"));
    return sink_.graph().make(Op::Sink,
                              concatenated(sink_.sources(), vjp(outputs, cotangents, inputs, observer)), all);
  }

 private:
  UOps inputs_named(const Names& wanted) const {
    Names known;
    UOps inputs;
    for (const UOp param : params_) {
      known.push_back(name_of(param));
      if (wanted.empty() && is_float(param.dtype())) inputs.push_back(param);
    }
    for (const std::string& name : wanted)
      inputs.push_back(params_[position_among(known, name, "input in use")]);
    if (inputs.empty()) fail<NoDerivative>("the program has no float input to differentiate by");
    return inputs;
  }

  UOp sink_;
  UOps params_;
  std::set<std::string> taken_;
};

}  // namespace

UOp with_derivatives_known(UOp root) {
  const auto is_short_scan = [](UOp call) {
    const std::optional<Size> steps = call.op() == Op::Scan ? LoopCall(call).steps() : std::nullopt;
    return steps && steps->is_fixed() && steps->constant() <= ops::kMostUnrolledSteps;
  };
  return transform(with_functions_inlined(root, is_short_scan), [](UOp node, std::span<const UOp> sources) {
    const UOp rebuilt = node.with_sources(sources);
    if (node.op() != Op::Named || has_own_derivative(rebuilt)) return rebuilt;
    return inline_named(node.arg_as<NamedArg>(), sources);
  });
}

UOps vjp(std::span<const UOp> outputs, std::span<const UOp> cotangents, std::span<const UOp> inputs,
         Observer* observer) {
  if (outputs.size() != cotangents.size())
    fail("{} output(s) need as many cotangents, not {}", outputs.size(), cotangents.size());
  for (const UOp node : concatenated(outputs, inputs)) {
    if (!is_float(node.dtype())) fail("only floats have gradients, and {} is not one", type_of(node));
  }
  // A size changes only by jumps, so it is held as a dim would be.
  ComputedSizes sizes;
  const UOps plain = without_lets(outputs, sizes);
  Differentiation differentiation(plain, inputs, observer);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (type_of(cotangents[i]) != type_of(outputs[i]))
      fail("an output of {} cannot take a cotangent of {}", type_of(outputs[i]), type_of(cotangents[i]));
    differentiation.add(plain[i], cotangents[i]);
  }
  differentiation.run();
  UOps results;
  for (const UOp input : inputs) results.push_back(differentiation.cotangent_of(input));
  return sizes.attached(results);
}

UOp with_gradients(UOp sink, const std::string& output, const Names& inputs) {
  Extension program(sink);
  const std::span<const UOp> all = program.outputs();
  const auto chosen = output.empty() ? std::ranges::find_if(all, is_float, &UOp::dtype)
                                     : all.begin() + position_among(program.names(), output, "output");
  if (chosen == all.end()) return program.with_gradients({}, {}, inputs, nullptr);
  const UOp ones = ops::full(sink.graph(), chosen->sizes(), Scalar::from_int(chosen->dtype(), 1));
  return program.with_gradients({chosen, 1}, {&ones, 1}, inputs, nullptr);
}

UOp with_vjp(UOp sink, const Names& inputs, Observer* observer) {
  Extension program(sink);
  UOps outputs;
  UOps cotangents;
  for (size_t i = 0; i < program.names().size(); ++i) {
    if (!is_float(program.outputs()[i].dtype())) continue;
    const TensorType type = type_of(outputs.emplace_back(program.outputs()[i]));
    cotangents.push_back(make_param(sink.graph(), program.new_name(program.names()[i], ".cotangent"), type));
    if (!ComputedSizes({&outputs.back(), 1}).needed_by({&cotangents.back(), 1}).empty())
      fail<NoDerivative>("`{}` has a size that is computed, so no input can be its cotangent",
                         program.names()[i]);
  }
  return program.with_gradients(outputs, cotangents, inputs, observer);
}

}  // namespace tenet
