#include "passes/devices/steps.h"

#include <algorithm>
#include <map>

#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "passes/devices/place.h"

namespace tenet::devices {
namespace {

bool is_box_of(Op leaf, UOp node) {
  return node.op() == Op::Shrink && node[0].op() == leaf && !node[0].is_symbolic() &&
         std::holds_alternative<ShrinkArg>(node.arg());
}

class Planner {
 public:
  explicit Planner(UOp sink) : graph_(sink.graph()) {
    for (const SizeVar& size : size_variables(sink)) {
      while (size.name.starts_with(prefix_)) prefix_ += "_";
    }
    int64_t first_device = kMaxDevices;
    for (const UOp node : toposort(sink.sources())) {
      Place place;
      for (const UOp source : node.sources()) place = std::max(place, places_.at(source));
      if (node.op() == Op::Copy) {
        const int64_t device = node.arg_as<Ints>().at(0);
        place = {place.round + (place.device.value_or(device) == device ? 0 : 1), device};
        first_device = std::min(first_device, device);
      }
      places_[node] = place;
      plan_.rounds.resize(std::max(plan_.rounds.size(), place.round + 1));
    }
    for (const UOp result : sink.sources())
      plan_.results.push_back(value_of(result, places_.at(result).device.value_or(first_device)));
  }

  /// A step wants only values of earlier rounds, so the last is made first.
  Plan finish() {
    while (!wanted_.empty()) {
      const auto step = wanted_.extract(std::prev(wanted_.end()));
      add_step(step.key().round, step.key().device.value(), step.mapped());
    }
    for (Plan::Round& round : plan_.rounds) std::ranges::reverse(round.steps);
    return std::move(plan_);
  }

 private:
  /// The earliest round in which a node can be had. It has no device if it depends on no Copy.
  struct Place {
    size_t round = 0;
    std::optional<int64_t> device;
    auto operator<=>(const Place&) const = default;
  };

  bool is_transfer(UOp node) const {
    return node.op() == Op::Copy && places_.at(node).round != places_.at(node[0]).round;
  }

  static bool is_feed(UOp node) { return node.op() == Op::Param || is_box_of(Op::Param, node); }

  size_t value_of(UOp node, int64_t device) {
    while (node.op() == Op::Copy && !is_transfer(node)) node = node[0];
    const size_t value = plan_.values.size();
    if (const auto [known, is_new] = values_.try_emplace({node, device}, value); !is_new)
      return known->second;
    const auto [dtype, shape, sizes] = type_of(node);
    plan_.values.push_back(
        {device,
         graph_.make(Op::Param, {}, ParamArg{fmt::format("{}{}", prefix_, value), dtype, shape, sizes})});
    const size_t round = places_.at(node).round;
    if (is_feed(node)) {
      plan_.feeds.push_back({value, node});
    } else if (is_transfer(node)) {
      const size_t from = value_of(node[0], places_.at(node[0]).device.value());
      plan_.rounds[round].transfers.push_back({from, value});
    } else {
      wanted_[{round, device}].push_back(node);
    }
    return value;
  }

  void add_step(size_t round, int64_t device, const UOps& results) {
    const auto is_input = [&](UOp node) {
      if (is_feed(node) || is_transfer(node)) return true;
      return places_.at(node).round < round && !node.sources().empty() && node.op() != Op::Copy &&
             !is_cheaper_than_its_value(node);
    };
    Plan::Step step{device};
    NodeMap made;
    const auto made_of = [&](UOp node) {
      UOp& known = made[node];
      if (!known) known = plan_.values[step.inputs.emplace_back(value_of(node, device))].param;
      return known;
    };
    for (const UOp node : toposort(results, [&](UOp next) { return !is_input(next); })) {
      UOps sources;
      for (const UOp source : node.sources()) sources.push_back(made_of(source));
      // A device holds only its own part of a constant.
      made[node] = node.op() == Op::Copy       ? sources[0]
                   : is_box_of(Op::Data, node) ? graph_.make(Op::Data, {}, evaluate_tensor(node))
                                               : node.with_sources(sources);
    }
    UOps outputs;
    Names names;
    for (const UOp result : results) {
      outputs.push_back(made.at(result));
      names.push_back(plan_.values[step.results.emplace_back(values_.at({result, device}))]
                          .param.arg_as<ParamArg>()
                          .name);
    }
    step.sink = graph_.make(Op::Sink, outputs, names);
    plan_.rounds[round].steps.push_back(std::move(step));
  }

  Graph& graph_;
  std::string prefix_ = "value";
  Plan plan_;
  std::unordered_map<UOp, Place> places_;
  std::map<std::pair<UOp, int64_t>, size_t> values_;  ///< by node and device
  std::map<Place, UOps> wanted_;                      ///< the results of the steps that are still to be made
};

}  // namespace

Plan plan_steps(UOp placed) { return Planner(placed).finish(); }

}  // namespace tenet::devices
