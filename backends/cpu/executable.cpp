#include "backends/cpu/executable.h"

#include <algorithm>

#include "backends/cpu/runtime.h"
#include "backends/llvm/jit.h"
#include "ir/eval/tensors.h"
#include "passes/memory_plan.h"

namespace tenet {
namespace {

using Programs = std::unordered_map<UOp, ProgramSpec>;

/// Setting LLVM up costs about as much as compiling a tenth of this, so small kernels share a module.
constexpr size_t kModuleBytes = 20'000;

std::vector<std::string> join_into_modules(const UOps& calls, const Programs& programs) {
  std::vector<std::string> modules;
  NodeSet seen;
  for (const UOp call : calls) {
    if (!seen.insert(call[0]).second) continue;
    if (modules.empty() || modules.back().size() > kModuleBytes) modules.emplace_back();
    modules.back() += programs.at(call[0]).source;
  }
  std::ranges::stable_sort(modules, std::greater(), &std::string::size);
  return modules;
}

int64_t most_scratch(const Programs& programs) {
  int64_t bytes = 0;
  for (const auto& [kernel, program] : programs) bytes = std::max(bytes, program.scratch_bytes);
  return bytes;
}

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(UOp kernel_graph, const UOps& calls, const Programs& programs, int threads)
      : jit_(join_into_modules(calls, programs), threads), runtime_(threads, most_scratch(programs)) {
    NodeSet kept = constant_buffers(kernel_graph);
    UOps every_run;
    for (const UOp call : calls) {
      const UOp written = storage_of(call[1]);
      if (!kept.contains(written)) {
        every_run.push_back(call);
        continue;
      }
      allocate(written);
      launch(prepare(call, programs));
    }
    for (const UOp result : kernel_graph.sources()) {
      kept.insert(storage_of(result));
      results_.push_back(allocate(storage_of(result)));
    }

    const MemoryPlan plan = plan_memory(every_run, kept);
    std::vector<Array> blocks;
    for (const int64_t bytes : plan.block_bytes) blocks.emplace_back(DType::U8, Shape{bytes});
    for (const auto& [buffer, block] : plan.block_of) memory_.emplace(buffer, blocks[block]);
    for (const UOp call : every_run) steps_.push_back(prepare(call, programs));
    release_unread_constants(every_run);
  }

  std::vector<Array> run(const Inputs& inputs) override {
    std::vector<Array> held;
    for (Step& step : steps_) {
      for (const auto& [position, param] : step.inputs) {
        const Array& input = eval::input_of(param, inputs);
        // A result of the last run may come back as an input, and is about to be overwritten.
        const auto is_input = [&](const Array& result) { return result.data() == input.data(); };
        step.arguments[position] =
            held.emplace_back(std::ranges::any_of(results_, is_input) ? input.clone() : input).data();
      }
    }
    for (const Step& step : steps_) launch(step);
    return results_;
  }

 private:
  struct Step {
    CpuKernel kernel;
    int64_t tasks;
    std::vector<std::byte*> arguments;
    std::vector<std::pair<size_t, UOp>> inputs;  ///< the arguments that are Params, by position
  };

  Array allocate(UOp buffer) {
    return memory_.try_emplace(buffer, buffer.dtype(), buffer.shape()).first->second;
  }

  Step prepare(UOp call, const Programs& programs) {
    const ProgramSpec& program = programs.at(call[0]);
    Step step{reinterpret_cast<CpuKernel>(jit_.function(program.name)),
              program.launch_dims(program.values_from({})).tasks()};
    for (const UOp state : call.sources().subspan(1)) {
      const UOp buffer = storage_of(state);
      if (buffer.op() == Op::Data) memory_.emplace(buffer, buffer.arg_as<Array>());
      if (buffer.op() == Op::Param) step.inputs.emplace_back(step.arguments.size(), buffer);
      step.arguments.push_back(buffer.op() == Op::Param ? nullptr : memory_.at(buffer).data());
    }
    return step;
  }

  void launch(const Step& step) { runtime_.launch(step.kernel, step.arguments.data(), nullptr, step.tasks); }

  void release_unread_constants(const UOps& every_run) {
    NodeSet used;
    for (const UOp call : every_run) {
      for (const UOp state : call.sources().subspan(1)) used.insert(storage_of(state));
    }
    std::erase_if(memory_, [&](const auto& entry) { return !used.contains(entry.first); });
  }

  Jit jit_;
  CpuRuntime runtime_;
  std::unordered_map<UOp, Array> memory_;
  std::vector<Step> steps_;
  std::vector<Array> results_;
};

}  // namespace

std::unique_ptr<Executable> link_for_cpu(UOp kernel_graph, const Programs& programs, int threads) {
  return std::make_unique<CpuExecutable>(kernel_graph, calls_of(kernel_graph), programs, threads);
}

}  // namespace tenet
