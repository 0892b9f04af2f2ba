#include "backends/driver/loops.h"

#include <algorithm>

#include "backends/runtime/binder.h"
#include "ir/core/traverse.h"
#include "passes/loop_plan.h"

namespace tenet {
namespace {

class LoopingExecutable final : public Executable {
 public:
  LoopingExecutable(UOp sink, const CompileOptions& options, const ProgramCompiler& compile_piece)
      : binder_(sink, find_all(sink, Op::Param)), cancellation_(options.cancellation) {
    for (const UOp param : find_all(sink, Op::Param))
      states_.push_back(is_state(param) ? Array(param.dtype(), param.shape()) : Array());
    for (const auto& [piece, loop] : plan_loops(sink).pieces) {
      pieces_.push_back(
          {compile_piece(piece, options_for_piece(options, pieces_.size())), piece.arg_as<Names>(), loop});
    }
  }

  const std::vector<Array>& run(const Inputs& inputs) override {
    return run_pieces(inputs,
                      [](Executable& piece, const Inputs& values) -> auto& { return piece.run(values); });
  }

  std::vector<KernelTime> profile(const Inputs& inputs) override {
    std::vector<KernelTime> times;
    run_pieces(inputs, [&](Executable& piece, const Inputs& values) -> auto& {
      std::ranges::move(piece.profile(values), std::back_inserter(times));
      return piece.run(values);  // a profile gives no results
    });
    return times;
  }

 private:
  struct Piece {
    std::unique_ptr<Executable> executable;
    Names results;
    std::optional<LoopPlan::Loop> loop;
  };

  const std::vector<Array>& run_pieces(const Inputs& inputs, const auto& run_piece) {
    binder_.bind(inputs);
    Inputs values;
    for (size_t i = 0; i < states_.size(); ++i)
      values.emplace(binder_.param(i).name, binder_.given(i) != nullptr ? *binder_.given(i) : states_[i]);
    for (size_t i = 0; i < binder_.variables().size(); ++i)
      values.emplace(binder_.variables()[i].name, size_entry(binder_.values()[i]));
    for (Piece& piece : std::span(pieces_).first(pieces_.size() - 1)) {
      const auto run_once = [&]() -> auto& { return run_piece(*piece.executable, values); };
      const std::vector<Array> results = piece.loop ? repeated(*piece.loop, values, run_once) : run_once();
      for (size_t i = 0; i < results.size(); ++i) values[piece.results[i]] = results[i];
    }
    const std::vector<Array>& results = run_piece(*pieces_.back().executable, values);
    for (size_t i = 0; i < results.size(); ++i) {
      if (const auto state = binder_.state_named(pieces_.back().results[i]))
        states_[*state] = results[i].snapshot();
    }
    return results;
  }

  /// The loop's results. `step` reads `values`.
  std::vector<Array> repeated(const LoopPlan::Loop& loop, Inputs& values, const auto& step) {
    std::vector<Array> results;
    results.reserve(loop.result_types.size());
    for (const auto& [first, own] : loop.carried) results.push_back(values.at(first));
    for (const TensorType& type : std::span(loop.result_types).subspan(results.size())) {
      Shape shape;
      for (const Size& size : type.all_sizes()) shape.push_back(binder_.value_of(size));
      results.emplace_back(type.dtype, std::move(shape));
    }
    for (int64_t row = 0, steps = binder_.value_of(loop.steps); row < steps; ++row) {
      cancellation_.poll();
      for (size_t i = 0; i < loop.carried.size(); ++i) values[loop.carried[i].second] = results[i];
      for (const auto& [whole, own] : loop.sequences) values[own] = values.at(whole).row(row);
      const std::vector<Array>& given = step();
      // A copy, since the next step overwrites its results while it reads these.
      for (size_t i = 0; i < loop.carried.size(); ++i) results[i] = given[i].snapshot();
      for (size_t i = loop.carried.size(); i < results.size(); ++i) results[i].set_row(row, given[i]);
    }
    return results;
  }

  Binder binder_;
  Cancellation cancellation_;
  std::vector<Piece> pieces_;
  std::vector<Array> states_;  ///< by Param
};

}  // namespace

CompileOptions options_for_piece(CompileOptions options, size_t position) {
  options.kernel_prefix += fmt::format("piece{}_", position);
  if (position > 0) options.gpu.asks_in_child = false;  // the first has started the driver
  return options;
}

std::unique_ptr<Executable> load_with_loops(UOp sink, const CompileOptions& options,
                                            const ProgramCompiler& compile_piece) {
  return std::make_unique<LoopingExecutable>(sink, options, compile_piece);
}

}  // namespace tenet
