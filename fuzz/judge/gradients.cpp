#include "fuzz/judge/gradients.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "front/gradient.h"
#include "fuzz/generate/values.h"
#include "ir/build.h"
#include "ir/calls.h"
#include "ir/evaluator.h"
#include "ir/specialize.h"
#include "ir/traverse.h"

namespace tenet::fuzz {
namespace {

constexpr double kStep = 0x1p-20;
/// Inputs are moved off their values by about this, since a tie between two can hide a kink that has no
/// effect.
constexpr double kOffset = 0x1p-10;
constexpr double kLargestValue = 1e5;
/// How far apart the differences from the two sides may be, relative to their size.
constexpr double kSmoothness = 1e-4;
constexpr double kTolerance = 1e-6;
/// A rule's constant, such as erf's, is rounded to the rule's type.
constexpr double kHalfTolerance = 1e-2;

const std::string& name_of(UOp param) { return param.arg_as<ParamArg>().name; }
double value_at(const Array& array, int64_t position) { return array.at(position).as_double(); }

/// The float inputs in the order of their gradients.
UOps float_inputs(UOp sink) {
  UOps params = find_all(sink, Op::Param);
  std::erase_if(params, [](UOp param) { return !is_float(param.dtype()); });
  std::ranges::sort(params, {}, &UOp::id);
  return params;
}

std::string cotangent_name(const Case& sample, size_t output) {
  const UOps params = find_all(with_calls_inlined(sample.sink), Op::Param);
  std::string name = sample.sink.arg_as<Names>()[output] + ".cotangent";
  while (std::ranges::count(params, name, name_of) != 0) name += ".cotangent";
  return name;
}

class Differences {
 public:
  Differences(const Case& sample, const Case& derivative)
      : sample_(sample),
        sink_(with_calls_inlined(sample.sink)),
        params_(float_inputs(sink_)),
        derivative_(derivative),
        inputs_(sample.inputs) {
    Random random(0, 1);
    NodeMap stepped;
    for (const UOp param : params_) {
      ParamArg step = param.arg_as<ParamArg>();
      step = {"step of " + step.name, DType::F64, step.shape, step.sizes};
      directions_.push_back(
          random_array(random, DType::F64, inputs_.at(name_of(param)).shape(), Style::Ordinary));
      offsets_.push_back(random_array(random, DType::F64, directions_.back().shape(), Style::Ordinary));
      stepped[param] =
          cast(cast(param, DType::F64) + steps_.emplace_back(sink_.graph().make(Op::Param, {}, step)),
               param.dtype());
    }
    stepped_ = substitute(sink_, stepped);
    derivative_.sink = substitute(derivative_.sink, stepped);
  }

  std::optional<Fault> run() {
    check_magnitudes();
    // The direction decides which outputs count, and they decide which gradients are finite.
    for (bool has_changed = true; has_changed;) {
      by_differences_ = noise_ = scale_ = by_gradient_ = 0;
      take_differences();
      has_changed = take_gradients();
    }
    const bool rounds_constants = std::ranges::any_of(find_all(sink_, Op::Erf), is_half, &UOp::dtype);
    if (std::abs(by_gradient_ - by_differences_) <=
        (rounds_constants ? kHalfTolerance : kTolerance) * scale_ + noise_)
      return std::nullopt;
    return Fault{FaultKind::Mismatch, fmt::format("along one direction the gradient gives {:.9g}, and finite "
                                                  "differences give {:.9g}",
                                                  by_gradient_, by_differences_)};
  }

 private:
  void check_magnitudes() {
    UOps floats = toposort(sink_.sources());
    std::erase_if(floats,
                  [](UOp node) { return !is_float(node.dtype()) || !has_flag(node.op(), Elementwise); });
    for (UOp& node : floats) {
      const UOp size = unary(Op::Abs, cast(node, DType::F64));
      const UOp finite =
          where(binary(Op::Lt, size, sink_.graph().constant(Scalar::from_double(DType::F64, HUGE_VAL))), size,
                constant_like(size, 0));
      Ints axes(node.shape().size());
      std::iota(axes.begin(), axes.end(), 0);
      node = sink_.graph().make(Op::Reduce, {finite}, ReduceArg{ReduceKind::Maximum, axes});
    }
    if (floats.empty()) return;
    const UOp all = sink_.graph().make(Op::Sink, floats, Names(floats.size()));
    for (const Array& greatest : evaluate(all, inputs_, {.in_f64 = true}))
      largest_ = std::max(largest_, value_at(greatest, 0));
    if (largest_ > kLargestValue) throw Declined("its values are too large for finite differences");
  }

  std::vector<Array> values_after(double step) {
    for (size_t i = 0; i < params_.size(); ++i) {
      Array& scaled = inputs_[name_of(steps_[i])] = directions_[i].clone();
      for (int64_t at = 0; at < scaled.size(); ++at)
        scaled.set(at, Scalar::from_double(
                           DType::F64, kOffset * value_at(offsets_[i], at) + step * value_at(scaled, at)));
    }
    return evaluate(stepped_, inputs_, {.in_f64 = true});
  }

  void take_differences() {
    const std::vector<Array> before = values_after(-kStep);
    const std::vector<Array> after = values_after(kStep);
    const std::vector<Array> values = values_after(0);
    for (const UOp step : steps_) derivative_.inputs[name_of(step)] = inputs_.at(name_of(step));
    for (size_t output = 0; output < values.size(); ++output) {
      if (!is_float(values[output].dtype())) continue;
      Array& cotangent = derivative_.inputs.at(cotangent_name(sample_, output));
      cotangent = cotangent.clone();
      for (int64_t at = 0; at < cotangent.size(); ++at) {
        const double here = value_at(values[output], at);
        const double behind = (here - value_at(before[output], at)) / kStep;
        const double ahead = (value_at(after[output], at) - here) / kStep;
        const double rounding = (largest_ + std::abs(here)) * 0x1p-48 / kStep;
        if (!std::isfinite(ahead + behind) ||
            std::abs(ahead - behind) > kSmoothness * std::abs(ahead) + rounding) {
          cotangent.set(at, Scalar::from_int(cotangent.dtype(), 0));
          continue;
        }
        const double weight = value_at(cotangent, at);
        by_differences_ += weight * (ahead + behind) / 2;
        scale_ += std::abs(weight * ahead);
        noise_ += std::abs(weight) * (rounding + std::abs(ahead - behind));
      }
    }
  }

  /// Gives whether it had to take an element out of the direction.
  bool take_gradients() {
    const std::vector<Array> results = evaluate(derivative_.sink, derivative_.inputs, {.in_f64 = true});
    bool has_changed = false;
    for (size_t i = 0; i < params_.size(); ++i) {
      const Array& gradient = results[sink_.sources().size() + i];
      for (int64_t at = 0; at < gradient.size(); ++at) {
        const double term = value_at(gradient, at) * value_at(directions_[i], at);
        if (std::isfinite(term)) {
          by_gradient_ += term;
          scale_ += std::abs(term);
        } else if (value_at(directions_[i], at) != 0) {
          directions_[i].set(at, Scalar::from_int(DType::F64, 0));
          has_changed = true;
        }
      }
    }
    return has_changed;
  }

  const Case& sample_;
  UOp sink_;
  UOps params_;
  Case derivative_;
  Inputs inputs_;
  UOps steps_;  ///< for each of `params_`, what is added to it in `stepped_`
  UOp stepped_;
  std::vector<Array> offsets_;
  std::vector<Array> directions_;
  double largest_ = 1;
  double by_differences_ = 0;
  double by_gradient_ = 0;
  double scale_ = 0;
  double noise_ = 0;
};

}  // namespace

std::optional<Case> derivative_of(const Case& sample, Observer* observer) {
  Case derivative = sample;
  try {
    derivative.sink = with_vjp(sample.sink, {}, observer);
  } catch (const NoDerivative&) {
    return std::nullopt;
  }
  const SizeValues sizes = bind_sizes(sample.sink, sample.inputs);
  Random random(0, 0);
  for (size_t output = 0; output < sample.sink.sources().size(); ++output) {
    const UOp result = sample.sink[output];
    if (!is_float(result.dtype())) continue;
    derivative.inputs[cotangent_name(sample, output)] =
        random_array(random, result.dtype(), shape_at(result.sizes(), sizes), Style::Ordinary);
  }
  return derivative;
}

std::optional<Fault> gradient_fault(const Case& sample, const Case& derivative) {
  return Differences(sample, derivative).run();
}

}  // namespace tenet::fuzz
