#include "api/library/backends.h"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <sstream>
#include <utility>

#include "api/library/tensors/lazy.h"
#include "api/library/toolkit/program.h"
#include "api/library/toolkit/rules.h"
#include "backends/c/backend.h"
#include "backends/devices/mpi.h"
#include "backends/driver/control_flow.h"
#include "backends/runtime/binder.h"
#include "fuzz/judge/differential.h"
#include "ir/core/control.h"
#include "ir/core/traverse.h"
#include "ir/program/specialize.h"
#include "ir/program/state.h"
#include "passes/opt/optimize.h"
#include "rules/engine/shipped.h"

namespace tenet::api {
namespace {

/// The C compiler is the words of $CC, or else `cc`.
std::shared_ptr<const Registry> built_in_backends() {
  const char* named = std::getenv("CC");
  std::istringstream text(named != nullptr ? named : "");
  std::vector<std::string> words;
  for (std::string word; text >> word;) words.push_back(word);
  return words.empty() ? std::make_shared<Registry>() : std::make_shared<Registry>(std::move(words));
}

struct Registered {
  std::mutex mutex;
  std::shared_ptr<const Registry> compilers = built_in_backends();
  std::map<std::string, Backend> outside;
};

Registered& registered() {
  static Registered all;
  return all;
}

thread_local std::function<void()> watching;

void check_on_this_thread() {
  // A fork cannot go ahead in the middle of a run, and the host may block for as long as it waits.
  if (!watching || is_fork_waiting()) return;
  // A copy, since it may set a Watch of its own.
  const std::function<void()> check = watching;
  const HostFloatEnvironment environment;
  check();
}

[[noreturn]] void decline() { throw tenet::fuzz::Declined("the back end declines this program"); }

/// Calls a Backend or its Runner. What it finds missing from the machine is no fault to the fuzzer.
auto in_backend(const auto& call) {
  try {
    return in_host(call);
  } catch (const MissingError& error) {
    throw tenet::MissingError(error.what());
  }
}

/// Checks a Runner's inputs, and keeps its states.
class OutsideExecutable final : public Executable {
 public:
  OutsideExecutable(UOp sink, Runner runner)
      : sink_(copy_into(graph_, sink)),
        params_(find_all(sink_, Op::Param)),
        binder_(sink_, params_),
        runner_(std::move(runner)) {
    for (const UOp param : params_) {
      if (is_state(param)) states_[param.arg_as<ParamArg>().name] = Array(param.dtype(), param.shape());
    }
  }

  const std::vector<Array>& run(const Inputs& inputs) override {
    binder_.bind(inputs);
    Inputs all;
    // The caller may overwrite what it gave, and a Runner may keep or return it.
    for (size_t i = 0; i < params_.size(); ++i) {
      const std::string& name = binder_.param(i).name;
      all[name] = binder_.given(i) != nullptr ? binder_.given(i)->clone() : states_.at(name);
    }
    binder_.add_sizes_to(all);
    NamedTensors named;
    for (const auto& [name, array] : all) named[name] = tensor_of(array);
    const Tensors outputs = in_backend([&] { return runner_(named); });
    if (outputs.empty()) decline();
    if (outputs.size() != sink_.sources().size())
      fail("the back end gave {} outputs, not {}", outputs.size(), sink_.sources().size());
    results_.clear();
    for (const Tensor& output : outputs) {
      TensorType wanted = type_of(sink_[results_.size()]);
      for (size_t axis = 0; axis < wanted.sizes.size(); ++axis)
        wanted.shape[axis] = binder_.value_of(wanted.sizes[axis]);
      wanted.sizes.clear();
      if (const TensorType given = type_of(results_.emplace_back(elements_of(output))); given != wanted)
        fail("the back end gave {} for `{}`, not {}", given, sink_.arg_as<Names>()[results_.size() - 1],
             wanted);
    }
    states_ = with_next_states(sink_, {}, results_);
    return results_;
  }

 private:
  Graph graph_;
  UOp sink_;
  UOps params_;
  Binder binder_;
  Runner runner_;
  Inputs states_;
  std::vector<Array> results_;
};

/// A registry refuses a name that it has.
std::shared_ptr<Registry> with_room_for(const std::string& name, const Registered& all,
                                        const std::vector<std::string>& command) {
  if (name.empty()) refuse("a back end needs a name");
  if (all.outside.contains(name)) refuse("there is already a back end `{}`", name);
  auto registry = std::make_shared<Registry>(*all.compilers);
  registry->add(name, std::make_shared<CBackend>(command));
  return registry;
}

}  // namespace

void register_backend(const std::string& name, Backend backend) {
  if (!backend) refuse("the back end `{}` is an empty function", name);
  for_caller([&] {
    Registered& all = registered();
    const std::scoped_lock lock(all.mutex);
    with_room_for(name, all, {});
    all.outside.emplace(name, std::move(backend));
  });
}

void register_c_backend(const std::string& name, const std::vector<std::string>& command) {
  if (command.empty()) refuse("the back end `{}` needs a compiler", name);
  for_caller([&] {
    Registered& all = registered();
    const std::scoped_lock lock(all.mutex);
    all.compilers = with_room_for(name, all, command);
  });
}

Watch::Watch(std::function<void()> check) : outer_(std::exchange(watching, std::move(check))) {}
Watch::~Watch() { watching = std::move(outer_); }

CompileOptions inner(const Options& options) {
  if (options.threads < 0) refuse("there cannot be {} threads", options.threads);
  if (options.beam < 0) refuse("a beam cannot be {} wide", options.beam);
  const std::span<const Rule> own = proved(options.rules);
  Registered& all = registered();
  const std::scoped_lock lock(all.mutex);
  return {.backend = all.outside.contains(options.backend) ? std::string(kEvaluator) : options.backend,
          .math = inner(options.math),
          .threads = options.threads,
          .extra_rules = addresses_of(own),
          .disabled_rules = rules_to_disable(options.disabled_rules, own),
          .disabled_fusions = options.disabled_fusions,
          .cache_directory = options.cache_directory,
          .actions = options.actions,
          .registry = all.compilers,
          .cpu = options.cpu,
          .beam = options.beam,
          .gpu = {.device = options.gpu, .simulate = options.simulate, .arch = options.arch},
          .allreduce = static_cast<tenet::Allreduce>(options.allreduce),
          .transport =
              options.cluster ? std::static_pointer_cast<Transport>(Access::held(*options.cluster)) : nullptr,
          .cancellation = {check_on_this_thread}};
}

void check_options(const Options& options) {
  for_caller([&] {
    // The rules come last, as they may take long to prove.
    Options rest = options;
    rest.rules.reset();
    rest.disabled_rules.clear();
    target_of(inner(rest));
    parse_actions(options.actions.value_or(""));
    inner(options);
  });
}

std::vector<std::string> available_backends(bool simulate) {
  return for_caller([&] { return built_in_backends()->available({.simulate = simulate}); });
}

tenet::fuzz::Compiler compiler_for(const Options& options) {
  Registered& all = registered();
  const std::scoped_lock lock(all.mutex);
  const auto outside = all.outside.find(options.backend);
  if (outside == all.outside.end()) return tenet::compile;
  return [backend = outside->second](UOp sink, const CompileOptions& /*options*/) {
    return load_outside(sink, backend);
  };
}

std::unique_ptr<Executable> load_outside(UOp sink, const Backend& backend) {
  if (has_control_flow(sink)) {
    return load_in_pieces(
        sink, {.cancellation = {check_on_this_thread}},
        [&](UOp piece, const CompileOptions& /*options*/) { return load_outside(piece, backend); });
  }
  const Program program = stored({sink});
  Runner runner = in_backend([&] { return backend(program); });
  if (!runner) decline();
  return std::make_unique<OutsideExecutable>(sink, std::move(runner));
}

Cluster Cluster::join(double timeout) {
  if (!(timeout > 0)) refuse("a cluster's timeout must be a positive number of seconds");
  // Open MPI's launcher sets the first, and MPICH's and Slurm's the second.
  const char* open_mpi_size = std::getenv("OMPI_COMM_WORLD_SIZE");
  MpiLaunch launch{.by_open_mpi = open_mpi_size != nullptr};
  if (const char* size = launch.by_open_mpi ? open_mpi_size : std::getenv("PMI_SIZE"))
    std::from_chars(size, size + std::strlen(size), launch.size);
  return for_caller([&] { return Access::holding<Cluster>(join_mpi(timeout, launch)); });
}

int Cluster::rank() const { return std::static_pointer_cast<Transport>(held_)->rank(); }
int Cluster::size() const { return std::static_pointer_cast<Transport>(held_)->size(); }

}  // namespace tenet::api
