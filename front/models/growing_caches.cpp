#include "front/models/growing_caches.h"

#include <algorithm>

#include "backends/driver/backend.h"
#include "backends/runtime/memory.h"
#include "ir/core/build.h"
#include "ir/core/control.h"
#include "ir/core/device_bytes.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/program/checks.h"
#include "ir/program/specialize.h"

namespace tenet {
namespace {

/// The first rows of a cache, where they lie.
class CacheView final : public DeviceBytes {
 public:
  CacheView(Array storage, Shape live) : storage_(std::move(storage)), live_(std::move(live)) {}

  const Shape& live() const { return live_; }
  std::shared_ptr<const DeviceBytes> lasting_copy() const override { return nullptr; }

 private:
  std::shared_ptr<std::byte> download() const override {
    const auto dense = std::make_shared<Array>(storage_.dtype(), live_);
    copy_box(storage_, Ints(live_.size()), *dense);
    return {dense, dense->data()};
  }

  Array storage_;
  Shape live_;
};

/// A state that is as large as the bounds, and stands for an input and for the result that appends to it.
struct Cache {
  std::string input;
  size_t result;
  int64_t axis;
  Sizes sizes;  ///< of the result
  Array storage;
  /// Those that still read `storage`. Each is a prefix of the next.
  std::vector<std::weak_ptr<const CacheView>> views;

  /// Makes the storage start with `past`, after any view of what that or the run overwrites has been copied.
  void hold(const Array& past) {
    const bool is_held = std::ranges::any_of(views, [&](const auto& entry) {
      const auto view = entry.lock();
      return view && view.get() == past.on_device() && view->live() == past.shape();
    });
    std::erase_if(views, [&](const auto& entry) {
      const auto view = entry.lock();
      if (view && is_held && view->live()[axis] <= past.shape()[axis]) return false;
      if (view) view->on_host();
      return true;
    });
    if (!is_held)
      spread_to_bounds(past.data(), storage.data(), past.shape(), storage.shape(), byte_size(past.dtype()));
  }
};

class CachingExecutable final : public Executable {
 public:
  CachingExecutable(std::unique_ptr<Executable> whole, std::vector<Cache> caches)
      : whole_(std::move(whole)), caches_(std::move(caches)) {}

  const std::vector<Array>& run(const Inputs& inputs) override {
    results_.clear();
    Inputs rest = inputs;
    for (const Cache& cache : caches_) rest.erase(cache.input);
    if (!has_storage_) {
      // A run shows where the states lie. To give them instead would touch every page up to their bounds.
      const std::vector<Array>& results = whole_->run(rest);
      for (Cache& cache : caches_) cache.storage = results[cache.result];
      has_storage_ = true;
    }
    for (Cache& cache : caches_) {
      cache.hold(inputs.at(cache.input));
      rest.emplace(cache.input, cache.storage);
    }
    results_ = whole_->run(rest);
    for (Cache& cache : caches_) {
      Shape live;
      for (const Size& size : cache.sizes) live.push_back(named_value_of(size, inputs));
      const auto view = std::make_shared<const CacheView>(cache.storage, live);
      cache.views.push_back(view);
      results_[cache.result] = Array(view, cache.storage.dtype(), live);
    }
    return results_;
  }

 private:
  std::unique_ptr<Executable> whole_;
  std::vector<Cache> caches_;
  bool has_storage_ = false;
  std::vector<Array> results_;
};

/// The axis along which a result appends to an input, if it does.
std::optional<int64_t> growing_axis(UOp result) {
  if (op_name(result) != "concat" || result[0].op() != Op::Param) return std::nullopt;
  const int64_t axis = result.arg_as<NamedArg>().attributes[0][0];
  return result[0].sizes()[axis].is_fixed() ? std::nullopt : std::optional(axis);
}

/// The state with the new rows written behind the old.
UOp appended(UOp concat, UOp rows, int64_t axis) {
  Graph& graph = concat.graph();
  const UOp state =
      make_param(graph, concat[0].arg_as<ParamArg>().name, {concat.dtype(), concat.shape()}, true);
  const Sizes start = with_size(Sizes(concat.shape().size()), axis, concat[0].sizes()[axis]);
  return graph.make(
      Op::Put, {state, moved(Op::Shrink, positions_in(graph, state.sizes()), {start, rows.sizes()}), rows});
}

}  // namespace

std::unique_ptr<Executable> compile_with_growing_caches(UOp sink, const CompileOptions& options) {
  if (uses_gpu(options) || options.backend == kEvaluator || has_control_flow(sink))
    return compile(sink, options);
  std::unordered_map<UOp, int> uses;
  for (const UOp node : toposort(sink)) {
    for (const UOp source : node.sources()) ++uses[source];
  }
  Names names = sink.arg_as<Names>();
  std::vector<Cache> caches;
  std::unordered_map<UOp, int64_t> axes;  // of the results that grow
  for (size_t i = 0; i < names.size(); ++i) {
    const std::optional<int64_t> axis = growing_axis(sink[i]);
    if (!axis || uses.at(sink[i][0]) != 1 || std::ranges::count(sink.sources(), sink[i]) != 1) continue;
    caches.push_back({sink[i][0].arg_as<ParamArg>().name, i, *axis, sink[i].sizes()});
    axes.emplace(sink[i], *axis);
  }
  if (caches.empty()) return compile(sink, options);

  NodeMap puts;  // by the result that each stands for
  const UOp rebuilt = transform(sink, [&](UOp node, std::span<const UOp> sources) {
    if (!axes.contains(node)) return node.with_sources(sources);
    const UOp put = puts[node] = appended(node, sources[1], axes.at(node));
    return moved(Op::Shrink, put, {Sizes(node.shape().size()), node.sizes()});
  });
  UOps results(rebuilt.sources().begin(), rebuilt.sources().end());
  for (const Cache& cache : caches) {
    results[cache.result] = puts.at(sink[cache.result]);
    names[cache.result] = cache.input;
  }
  return std::make_unique<CachingExecutable>(compile(sink.graph().make(Op::Sink, results, names), options),
                                             std::move(caches));
}

}  // namespace tenet
