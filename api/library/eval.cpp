// Computing tensors outside a compiled function.

#include <algorithm>
#include <list>

#include "api/library/backends.h"
#include "api/library/checks.h"
#include "api/library/trace.h"
#include "ir/symbolic.h"
#include "ir/text.h"

namespace tenet::api {
namespace {

/// The programs that ran last, so that a loop which does the same to new tensors compiles once. A thread
/// takes one out to run it.
class RecentPrograms {
 public:
  std::unique_ptr<Executable> take(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) return nullptr;
    std::unique_ptr<Executable> executable = std::move(found->second);
    entries_.erase(found);
    return executable;
  }

  void put(std::string key, std::unique_ptr<Executable> executable) {
    std::list<Entry> dropped;  // freed after the lock is
    const std::scoped_lock lock(mutex_);
    entries_.emplace_front(std::move(key), std::move(executable));
    if (entries_.size() > kMostKept) dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
  }

 private:
  static constexpr size_t kMostKept = 32;
  using Entry = std::pair<std::string, std::unique_ptr<Executable>>;

  std::mutex mutex_;
  std::list<Entry> entries_;
};

RecentPrograms& recent_programs() {
  static auto& programs = *new RecentPrograms;  // a GPU's driver may have gone by the time the process ends
  return programs;
}

void compute(const Tensors& tensors, const Options& asked) {
  Graph graph;
  Inputs inputs;
  Lowering lowering(graph, [&](const LazyPointer& node, const LazyNode::Definition& definition) {
    const std::optional<Array> elements = definition.op == Op::Const ? std::nullopt : node->elements();
    if (!elements) return UOp();
    const UOp param = lowering.new_param(node->type());
    inputs.emplace(param.arg_as<ParamArg>().name, *elements);
    return param;
  });
  const UOp unchecked = graph.make(Op::Sink, lowering.lower(tensors), numbered_results(tensors.size()));
  const UOp sink = with_extra_results(unchecked, findings_of(lowering.checks()));
  const Options options = limited(asked, lowering.math());
  if (const std::vector<SizeVar> sizes = size_variables(sink); !sizes.empty())
    refuse("the size `{}` has a value only in a call of a compiled function", sizes[0].name);

  std::string key =
      fmt::format("{:?} {} {} {} {} {}\n{}", options.backend, options.gpu, fmt::underlying(options.math),
                  options.threads, options.simulate, fmt::underlying(options.allreduce), print_program(sink));
  // One that was kept would keep its process in the cluster.
  std::unique_ptr<Executable> executable = options.cluster ? nullptr : recent_programs().take(key);
  if (!executable) executable = compile_for(sink, options);
  const std::vector<Array>& results = executable->run(inputs);
  enforce_all(lowering.checks(), results);
  for (size_t i = 0; i < tensors.size(); ++i) Access::node(tensors[i])->keep(results[i].clone());
  if (!options.cluster) recent_programs().put(std::move(key), std::move(executable));
}

}  // namespace

void eval(const Tensors& tensors, const Options& options) {
  Tensors unknown = tensors;
  std::erase_if(unknown, [](const Tensor& x) { return Access::node(x)->elements().has_value(); });
  if (!unknown.empty()) for_caller([&] { compute(unknown, options); });
}

}  // namespace tenet::api
