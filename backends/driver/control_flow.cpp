#include "backends/driver/control_flow.h"

#include <algorithm>

#include "backends/runtime/binder.h"
#include "ir/core/traverse.h"
#include "passes/control_plan.h"

namespace tenet {
namespace {

bool is_true(const Array& condition) { return condition.at(0).bits() != 0; }

class PiecewiseExecutable final : public Executable {
 public:
  PiecewiseExecutable(UOp sink, const CompileOptions& options, const ProgramCompiler& compile_piece)
      : binder_(sink, find_all(sink, Op::Param)), cancellation_(options.cancellation) {
    for (const UOp param : find_all(sink, Op::Param))
      states_.push_back(is_state(param) ? Array(param.dtype(), param.shape()) : Array());
    for (const auto& [piece, loop, side, computes_size] : plan_control(sink).pieces) {
      pieces_.push_back({compile_piece(piece, options_for_piece(options, pieces_.size())),
                         piece.arg_as<Names>(), loop, side});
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
    std::optional<ControlPlan::Loop> loop;
    std::optional<ControlPlan::Side> side;
  };

  const std::vector<Array>& run_pieces(const Inputs& inputs, const auto& run_piece) {
    binder_.bind(inputs);
    Inputs values;
    for (size_t i = 0; i < states_.size(); ++i)
      values.emplace(binder_.param(i).name, binder_.given(i) != nullptr ? *binder_.given(i) : states_[i]);
    binder_.add_sizes_to(values);
    for (Piece& piece : std::span(pieces_).first(pieces_.size() - 1)) {
      if (piece.side && is_true(values.at(piece.side->condition)) != piece.side->runs_if) continue;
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
  std::vector<Array> repeated(const ControlPlan::Loop& loop, Inputs& values, const auto& step) {
    std::vector<Array> results;
    results.reserve(loop.result_types.size());
    for (const auto& [first, own] : loop.carried) results.push_back(values.at(first));
    for (const TensorType& type : std::span(loop.result_types).subspan(results.size())) {
      Shape shape;
      for (const Size& size : type.all_sizes()) shape.push_back(named_value_of(size, values));
      results.emplace_back(type.dtype, std::move(shape));
    }
    const int64_t steps = loop.steps ? named_value_of(*loop.steps, values) : INT64_MAX;
    for (int64_t row = 0; row < steps && (!loop.stops_early || is_true(results[0])); ++row) {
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

std::unique_ptr<Executable> load_in_pieces(UOp sink, const CompileOptions& options,
                                           const ProgramCompiler& compile_piece) {
  return std::make_unique<PiecewiseExecutable>(sink, options, compile_piece);
}

}  // namespace tenet
