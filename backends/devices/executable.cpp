#include "backends/devices/executable.h"

#include <algorithm>

#include "backends/devices/replicas.h"
#include "backends/devices/transport.h"
#include "backends/devices/workers.h"
#include "backends/runtime/binder.h"
#include "backends/runtime/host.h"
#include "backends/runtime/memory.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"

namespace tenet {
namespace {

using devices::Plan;

class DevicesExecutable final : public Executable {
 public:
  DevicesExecutable(UOp sink, const Plan& plan, const CompileOptions& options)
      : transport_(options.transport), binder_(sink, find_all(sink, Op::Param)) {
    const UOps params = find_all(sink, Op::Param);
    for (const auto& [device, param] : plan.values) values_.push_back({device, param.arg_as<ParamArg>()});
    for (const Plan::Feed& feed : plan.feeds) {
      if (!is_own(values_[feed.value].device)) continue;
      const size_t param = std::ranges::find(params, feed.param()) - params.begin();
      feeds_.push_back({feed.value, param, feed.box()});
      if (feed.box()) values_[feed.value].array = Array(feed.source.dtype(), feed.source.shape());
    }
    for (const Plan::Round& planned : plan.rounds) add_round(planned, plan, options);
    const Names& names = sink.arg_as<Names>();
    const size_t first = transport_ ? transport_->rank() * names.size() : 0;
    for (size_t i = 0; i < names.size(); ++i)
      outputs_.push_back({plan.results[first + i], binder_.state_named(names[i])});
    for (const UOp param : params)
      states_.push_back(is_state(param) ? Array(param.dtype(), param.shape()) : Array());
    if (transport_ && transport_->size() > 1) replicas_.emplace(sink, params, plan, transport_);
  }

  const std::vector<Array>& run(const Inputs& inputs) override {
    binder_.bind(inputs);
    std::vector<const Array*> arguments(states_.size());
    for (size_t param = 0; param < states_.size(); ++param)
      arguments[param] = binder_.given(param) != nullptr ? binder_.given(param) : &states_[param];
    uint64_t occasion = replicas_ ? replicas_->check(arguments, binder_.values()) : 0;
    take_inputs(arguments);
    for (Round& round : rounds_) {
      transfer(round.transfers, ++occasion);
      workers_.run(round.steps.size(), [&](size_t step) { run_step(round.steps[step]); });
    }
    results_.clear();
    for (const auto& [value, state] : outputs_) {
      // The steps' own results may be overwritten before a later step has read this as an input.
      results_.push_back(values_[value].array.snapshot());
      if (state) states_[*state] = results_.back();
    }
    return results_;
  }

  std::vector<KernelTime> profile(const Inputs& /*inputs*/) override {
    fail("a program on several devices cannot be profiled");
  }

 private:
  struct Value {
    int64_t device;
    ParamArg param;
    Array array;
  };
  struct Feed {
    size_t value;
    size_t param;
    std::optional<ShrinkArg> box;
  };
  struct Step {
    std::unique_ptr<Executable> executable;
    std::vector<size_t> inputs;
    std::vector<size_t> results;
  };
  struct Round {
    std::vector<Plan::Transfer> transfers;
    std::vector<Step> steps;
  };
  struct Output {
    size_t value;
    std::optional<size_t> state;
  };

  bool is_own(int64_t device) const { return !transport_ || device == transport_->rank(); }

  void add_round(const Plan::Round& planned, const Plan& plan, const CompileOptions& options) {
    Round& round = rounds_.emplace_back(planned.transfers);
    for (const auto& [device, sink, inputs, results] : planned.steps) {
      if (transport_ && device >= transport_->size())
        fail("the program uses device {}, but there are only {} processes", device, transport_->size());
      CompileOptions own = options_for_device(options, plan, device);
      own.gpu.asks_in_child = false;  // an earlier step may have started the driver
      own.gpu.keeps_results = true;
      if (is_own(device)) round.steps.push_back({compile(sink, own), inputs, results});
    }
  }

  void take_inputs(std::span<const Array* const> arguments) {
    for (const auto& [value, param, box] : feeds_) {
      const Array& whole = *arguments[param];
      if (box) {
        copy_box(whole, box->start, values_[value].array);
      } else {
        values_[value].array = whole;
      }
    }
  }

  void transfer(std::span<const Plan::Transfer> transfers, uint64_t occasion) {
    std::vector<Transport::Message> sends;
    std::vector<Transport::Message> receives;
    for (const auto [source, destination] : transfers) {
      Value& from = values_[source];
      Value& to = values_[destination];
      if (!transport_) {
        to.array = from.array;
      } else if (is_own(from.device)) {
        sends.push_back({static_cast<int>(to.device), {from.array.data(), from.array.byte_count()}});
      } else if (is_own(to.device)) {
        Shape shape = to.param.shape;
        for (size_t axis = 0; axis < to.param.sizes.size(); ++axis)
          shape[axis] = binder_.value_of(to.param.sizes[axis]);
        if (type_of(to.array) != TensorType{to.param.dtype, shape}) to.array = Array(to.param.dtype, shape);
        receives.push_back({static_cast<int>(from.device), {to.array.data(), to.array.byte_count()}});
      }
    }
    if (!sends.empty() || !receives.empty()) transport_->exchange(occasion, sends, receives);
  }

  void run_step(Step& step) {
    Inputs inputs;
    for (const size_t value : step.inputs) inputs[values_[value].param.name] = values_[value].array;
    binder_.add_sizes_to(inputs);
    const std::vector<Array>& results = step.executable->run(inputs);
    for (size_t i = 0; i < results.size(); ++i) values_[step.results[i]].array = results[i];
  }

  std::shared_ptr<Transport> transport_;
  Binder binder_;
  std::vector<Value> values_;
  std::vector<Feed> feeds_;
  std::vector<Round> rounds_;
  std::vector<Output> outputs_;
  std::vector<Array> states_;  ///< by Param
  std::vector<Array> results_;
  std::optional<Replicas> replicas_;
  Workers workers_;
};

}  // namespace

CompileOptions options_for_device(const CompileOptions& options, const Plan& plan, int64_t device) {
  CompileOptions own = options;
  own.transport = nullptr;
  int64_t sharers = 1;
  for (const Plan::Round& round : plan.rounds) sharers = std::max(sharers, std::ssize(round.steps));
  if (options.transport) {
    device = options.transport->on_host().rank;
    sharers = options.threads == 0 ? options.transport->on_host().size : 1;
  }
  own.gpu.device += static_cast<int>(device);
  own.threads = std::max(1, host_target(options.threads).cores / static_cast<int>(sharers));
  return own;
}

std::unique_ptr<Executable> load_on_devices(UOp sink, const Plan& plan, const CompileOptions& options) {
  return std::make_unique<DevicesExecutable>(sink, plan, options);
}

}  // namespace tenet
