#include "fuzz/judge/gradients.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "front/transforms/gradient.h"
#include "fuzz/generate/values.h"
#include "fuzz/judge/dependence.h"
#include "fuzz/judge/enclosure.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/traverse.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "ir/program/checks.h"
#include "ir/program/specialize.h"

namespace tenet::fuzz {
namespace {

constexpr double kStep = 0x1p-20;
/// A staircase can rise by as many stairs behind as ahead. It does not rise by this share of them too.
constexpr double kPartOfStep = 0.6180339887498949;
/// Inputs are moved off their values by about this, since a tie between two can hide a kink that has no
/// effect.
constexpr double kOffset = 0x1p-10;
constexpr double kLargestValue = 1e5;
/// How far apart the differences from the two sides may be, relative to their size.
constexpr double kSmoothness = 1e-4;
constexpr double kTolerance = 1e-6;
/// A rule's constant, such as erf's, is rounded to the rule's type.
constexpr double kHalfTolerance = 1e-2;
/// Of one gradient's NaNs, at most this many are looked into.
constexpr size_t kMostNans = 8;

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
  const UOps params = find_all(sample.sink, Op::Param);
  std::string name = sample.sink.arg_as<Names>()[output] + ".cotangent";
  while (std::ranges::count(params, name, name_of) != 0) name += ".cotangent";
  return name;
}

/// An f64 input that is added to this one.
UOp step_of(UOp param) {
  return make_param(param.graph(), "step of " + name_of(param),
                    TensorType::of_sizes(DType::F64, param.sizes()));
}
UOp stepped(UOp param) { return cast(cast(param, DType::F64) + step_of(param), param.dtype()); }

/// The greatest finite size in each of these floats, when the program is evaluated in f64.
std::vector<double> greatest_sizes(UOps floats, const Inputs& inputs) {
  if (floats.empty()) return {};
  Graph& graph = floats[0].graph();
  for (UOp& node : floats)
    node = graph.make(Op::Reduce, {bounds::finite_size({node, node})},
                      ReduceArg{ReduceKind::Maximum, all_axes(node)});
  std::vector<double> sizes;
  for (const Array& greatest :
       evaluate(graph.make(Op::Sink, floats, Names(floats.size())), inputs, {.in_f64 = true}))
    sizes.push_back(std::max(value_at(greatest, 0), 0.0));
  return sizes;
}

/// The differences of one output element from either side.
struct Slopes {
  Slopes(double before, double here, double after, double largest)
      : behind((here - before) / kStep),
        ahead((after - here) / kStep),
        rounding((largest + std::abs(here)) * 0x1p-48 / kStep) {}

  /// The two may differ by a share of the slope, or of `least_slope` if that is more.
  bool is_smooth(double least_slope = 0) const {
    return std::isfinite(ahead + behind) &&
           std::abs(ahead - behind) <= kSmoothness * std::max(std::abs(ahead), least_slope) + rounding;
  }
  /// Whether the rise over a part of the step ahead is in proportion.
  bool is_straight(double rise) const {
    return std::abs(rise / (kPartOfStep * kStep) - ahead) <= kSmoothness * std::abs(ahead) + 2 * rounding;
  }
  double central() const { return (ahead + behind) / 2; }

  double behind;
  double ahead;
  double rounding;
};

class Differences {
 public:
  Differences(const Case& sample, const Case& derivative)
      : sample_(sample),
        sink_(with_calls_inlined(sample.sink)),
        params_(float_inputs(sample.sink)),
        derivative_(derivative),
        inputs_(sample.inputs) {
    Random random(0, 1);
    NodeMap moved;
    for (const UOp param : params_) {
      directions_.push_back(
          random_array(random, DType::F64, inputs_.at(name_of(param)).shape(), Style::Ordinary));
      offsets_.push_back(random_array(random, DType::F64, directions_.back().shape(), Style::Ordinary));
      steps_.push_back(step_of(param));
      moved[param] = stepped(param);
    }
    stepped_ = substitute(sink_, moved);
    derivative_.sink = substitute(derivative_.sink, moved);
  }

  std::optional<Fault> run(ElementCounts* counts) {
    check_magnitudes();
    // The direction decides which outputs count, and they decide which gradients are finite.
    for (bool has_changed = true; has_changed;) {
      by_differences_ = noise_ = scale_ = by_gradient_ = 0;
      outputs_taken_ = outputs_left_out_ = inputs_taken_ = inputs_left_out_ = 0;
      take_differences();
      has_changed = take_gradients();
    }
    if (counts != nullptr)
      counts->add(outputs_left_out_ > 0 && outputs_taken_ == 0 ? 0 : inputs_taken_,
                  outputs_left_out_ + inputs_left_out_);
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
    UOps floats;
    for (const UOp node : toposort(sink_.sources())) {
      if (!is_float(node.dtype()) || !has_flag(node.op(), Elementwise)) continue;
      floats.push_back(node);
      // Large values may cancel, and lose the step though the result is small.
      if (node.op() == Op::Add || node.op() == Op::Sub) floats.insert(floats.end(), {node[0], node[1]});
    }
    for (const double size : greatest_sizes(floats, inputs_)) largest_ = std::max(largest_, size);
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
    const std::vector<Array> partway = values_after(kPartOfStep * kStep);
    const std::vector<Array> values = values_after(0);
    for (const UOp step : steps_) derivative_.inputs[name_of(step)] = inputs_.at(name_of(step));
    for (size_t output = 0; output < values.size(); ++output) {
      if (!is_float(values[output].dtype())) continue;
      Array& cotangent = derivative_.inputs.at(cotangent_name(sample_, output));
      cotangent = cotangent.clone();
      for (int64_t at = 0; at < cotangent.size(); ++at) {
        const Slopes slopes(value_at(before[output], at), value_at(values[output], at),
                            value_at(after[output], at), largest_);
        if (!slopes.is_smooth() ||
            !slopes.is_straight(value_at(partway[output], at) - value_at(values[output], at))) {
          cotangent.set(at, Scalar::from_int(cotangent.dtype(), 0));
          ++outputs_left_out_;
          continue;
        }
        ++outputs_taken_;
        const double weight = value_at(cotangent, at);
        by_differences_ += weight * slopes.central();
        scale_ += std::abs(weight * slopes.ahead);
        noise_ += std::abs(weight) * (slopes.rounding + std::abs(slopes.ahead - slopes.behind));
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
        ++(std::isfinite(term) ? inputs_taken_ : inputs_left_out_);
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
  int64_t outputs_taken_ = 0;
  int64_t outputs_left_out_ = 0;
  int64_t inputs_taken_ = 0;
  int64_t inputs_left_out_ = 0;
};

/// Looks at the case's own values and types: an offset would miss a zero, and an f64 an overflow.
class NanSearch {
 public:
  NanSearch(const Case& sample, const Case& derivative)
      : sample_(sample),
        derivative_(derivative),
        sink_(with_calls_inlined(sample.sink)),
        results_(evaluate(derivative.sink, derivative.inputs)) {}

  std::optional<Fault> run() const {
    for (size_t result = sink_.sources().size(); const UOp param : float_inputs(sample_.sink)) {
      const Array& gradient = results_[result++];
      Ints nans;
      for (int64_t at = 0; at < gradient.size(); ++at) {
        if (gradient.at(at).is_nan() && std::isfinite(value_at(sample_.inputs.at(name_of(param)), at)))
          nans.push_back(at);
      }
      for (size_t i = 0; i < nans.size(); i += 1 + (nans.size() - 1) / kMostNans) {
        const std::optional<double> slope = slope_at(param, nans[i]);
        if (!slope || feeds_infinite_contraction(param, nans[i])) continue;
        if (has_overflowing_cotangent()) return std::nullopt;
        return Fault{
            FaultKind::Mismatch,
            fmt::format("the gradient of {}{} is nan, and finite differences give {:.9g}", name_of(param),
                        to_string(coordinates_of(nans[i], gradient.shape())), *slope)};
      }
    }
    return std::nullopt;
  }

 private:
  /// The program in f64, with one element moved.
  std::vector<Array> values_after(UOp param, int64_t position, double step) const {
    Array steps(DType::F64, sample_.inputs.at(name_of(param)).shape());
    steps.set(position, Scalar::from_double(DType::F64, step));
    Inputs inputs = sample_.inputs;
    inputs[name_of(step_of(param))] = steps;
    return evaluate(substitute(sink_, {{param, stepped(param)}}), inputs, {.in_f64 = true});
  }

  /// What the gradient of one element should be, if that is plain.
  std::optional<double> slope_at(UOp param, int64_t position) const {
    const std::vector<Array> dependence = dependence_on(sink_, param, position, sample_.inputs);
    const std::vector<Array> before = values_after(param, position, -kStep);
    const std::vector<Array> here = values_after(param, position, 0);
    const std::vector<Array> after = values_after(param, position, kStep);
    double total = 0;
    for (size_t output = 0; output < dependence.size(); ++output) {
      for (int64_t at = 0; at < dependence[output].size(); ++at) {
        const auto how = static_cast<Dependence>(dependence[output].at(at).bits());
        if (how == Dependence::None) continue;
        const Slopes slopes(value_at(before[output], at), value_at(here[output], at),
                            value_at(after[output], at), 1);
        if (how == Dependence::Singular || !std::isfinite(value_at(results_[output], at)) ||
            !slopes.is_smooth(1))
          return std::nullopt;
        total += slopes.central() * value_at(derivative_.inputs.at(cotangent_name(sample_, output)), at);
      }
    }
    return total;
  }

  /// The gradient of a matrix product is one too, so there a zero cotangent times an infinity is NaN.
  bool feeds_infinite_contraction(UOp param, int64_t position) const {
    UOps sums = find_all(sink_, Op::Reduce);
    std::erase_if(sums, [](UOp sum) {
      return sum.arg_as<ReduceArg>().kind != ReduceKind::Sum || !is_float(sum.dtype()) ||
             sum[0].op() != Op::Mul || std::ranges::count(sum[0].sources(), Op::Expand, &UOp::op) == 0;
    });
    if (sums.empty()) return false;
    const UOp program = with_extra_results(sink_, sums);
    const std::vector<Array> dependence = dependence_on(program, param, position, sample_.inputs);
    const std::vector<Array> values = evaluate(program, sample_.inputs);
    for (size_t sum = sink_.sources().size(); sum < values.size(); ++sum) {
      for (int64_t at = 0; at < values[sum].size(); ++at) {
        if (dependence[sum].at(at).bits() != 0 && !std::isfinite(value_at(values[sum], at))) return true;
      }
    }
    return false;
  }

  /// Whether a value that comes from a cotangent is too large for its type, so that infinities may cancel.
  bool has_overflowing_cotangent() const {
    std::unordered_set<UOp> backward;
    UOps floats;
    for (const UOp node : toposort(with_calls_inlined(derivative_.sink).sources())) {
      const bool is_cotangent = node.op() == Op::Param && !sample_.inputs.contains(name_of(node));
      if (!is_cotangent && std::ranges::none_of(node.sources(), [&](UOp x) { return backward.contains(x); }))
        continue;
      backward.insert(node);
      if (is_float(node.dtype())) floats.push_back(node);
    }
    const std::vector<double> sizes = greatest_sizes(floats, derivative_.inputs);
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (std::isinf(Scalar::from_double(floats[i].dtype(), sizes[i]).as_double())) return true;
    }
    return false;
  }

  const Case& sample_;
  const Case& derivative_;
  UOp sink_;
  std::vector<Array> results_;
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

std::optional<Fault> gradient_fault(const Case& sample, const Case& derivative, ElementCounts* counts) {
  if (std::optional<Fault> fault = NanSearch(sample, derivative).run()) return fault;
  return Differences(sample, derivative).run(counts);
}

}  // namespace tenet::fuzz
