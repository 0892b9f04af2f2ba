// The methods of Scope that build a loop or a branch for the program to run.

#include <algorithm>

#include "front/onnx/scope.h"
#include "ir/core/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

/// While one lives, the nodes of a step or of a side are being built. What they add to the import ends with
/// it.
class Region {
 public:
  Region(Import& import, bool is_step)
      : import_(import),
        checks_(import.checks.size()),
        origins_(import.origins.size()),
        depth_(import.sizes ? import.sizes->depth() : 0),
        open_loops_(std::exchange(import.open_loops, import.open_loops + (is_step ? 1 : 0))) {}
  Region(const Region&) = delete;
  ~Region() {
    import_.checks.resize(checks_);
    import_.origins.resize(origins_);
    import_.open_loops = open_loops_;
    if (import_.sizes) import_.sizes->close_above(depth_);
  }

  Block ending_in(UOps results) const {
    return {std::move(results),
            {import_.checks.begin() + checks_, import_.checks.end()},
            import_.sizes ? import_.sizes->above(depth_) : ComputedSizes()};
  }

 private:
  Import& import_;
  size_t checks_;
  size_t origins_;
  size_t depth_;
  int open_loops_;
};

bool computes(const Block& block, const Size& size) {
  return std::ranges::any_of(size.variables(), std::bind_front(&ComputedSizes::defines, &block.sizes));
}

/// An axis of a result on which the two sides differ. They pad it to one size, and each gives its own length.
struct UnevenAxis {
  size_t result;
  int64_t axis;
  Size padded;
};

std::vector<UnevenAxis> even_out(std::array<Block, 2>& sides) {
  std::vector<UnevenAxis> uneven;
  for (size_t i = 0, count = sides[0].results.size(); i < count; ++i) {
    for (int64_t axis = 0; axis < rank(sides[0].results[i]); ++axis) {
      const Size a = size_of(sides[0].results[i], axis);
      const Size b = size_of(sides[1].results[i], axis);
      if (a == b) continue;
      const Size padded = computes(sides[0], a) || computes(sides[1], b)
                              ? std::max(a.greatest(), b.greatest())
                              : larger(a, b);
      uneven.push_back({i, axis, padded});
      for (UOps* results : {&sides[0].results, &sides[1].results}) {
        const UOp x = (*results)[i];
        (*results)[i] = pad(x, widths_on_axis(x, axis, 0, padded - size_of(x, axis)));
        results->push_back(size_as(x.graph(), size_of(x, axis), DType::I64));
      }
    }
  }
  return uneven;
}

}  // namespace

bool Scope::keeps_loop(const Size& steps) const {
  return import_.control >= ControlFlow::Scans &&
         (!steps.is_fixed() || steps.constant() > kMostUnrolledSteps);
}

UOp Scope::is_reached() const {
  UOp all = gate_ ? gate_ : import_.graph.boolean(true);
  for (const DataCheck& check : import_.checks)
    all = all & equal(check.finding, constant_like(check.finding, kNothingWrong));
  return all;
}

std::unordered_set<UOp> Scope::outer_tensors() const {
  std::unordered_set<UOp> outer;
  for (const DataCheck& check : import_.checks) outer.insert(check.finding);
  if (gate_) outer.insert(gate_);
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    for (const auto& [name, value] : scope->values_) {
      if (const UOp* tensor = std::get_if<UOp>(&value)) outer.insert(*tensor);
      if (const UOps* tensors = std::get_if<UOps>(&value)) outer.insert(tensors->begin(), tensors->end());
    }
  }
  return outer;
}

std::optional<UOps> Scope::try_loop(Op op, const UOps& initial, const UOps& sequences, const LoopStep& step) {
  if (import_.control < (op == Op::Scan ? ControlFlow::Scans : ControlFlow::Needed)) return std::nullopt;
  check_assumptions();
  const std::unordered_set<UOp> outer = outer_tensors();
  Block loop;
  try {
    const Region region(import_, true);
    LoopBuilder builder(initial, sequences);
    const Block body = region.ending_in(step(builder.carried(), builder.rows()));
    // The rows of a result must have one shape.
    const auto is_ragged = [&](UOp row) {
      return std::ranges::any_of(row.sizes(), std::bind_front(computes, std::cref(body)));
    };
    if (std::ranges::any_of(body.results, is_ragged)) return std::nullopt;
    loop = builder.finish(op, body, &outer);
  } catch (const InputError&) {
    // Unrolling says what is wrong, if anything still is.
    if (import_.unmet && import_.sizes && import_.sizes->is_about_data(*import_.unmet)) throw;
    import_.unmet.reset();
    return std::nullopt;
  }
  std::ranges::move(loop.checks, std::back_inserter(import_.checks));
  return loop.results;
}

std::optional<UOps> Scope::try_branch(UOp condition, const Body& if_true, const Body& if_false) {
  check_assumptions();
  const auto side_of = [&](const Body& body, UOp gate) -> std::optional<Block> {
    const Region region(import_, false);
    UOps results;
    for (const Value& result : enter(body, {}, gate)) {
      if (!std::holds_alternative<UOp>(result)) return std::nullopt;
      results.push_back(tensor_in(result));
    }
    return region.ending_in(results);
  };
  const std::optional<Block> first = side_of(if_true, condition);
  const std::optional<Block> second = side_of(if_false, unary(Op::Not, condition));
  const auto are_alike = [](UOp a, UOp b) { return a.dtype() == b.dtype() && rank(a) == rank(b); };
  if (!first || !second || first->results.empty() ||
      !std::ranges::equal(first->results, second->results, are_alike))
    return std::nullopt;

  std::array sides{*first, *second};
  const std::vector<UnevenAxis> uneven = even_out(sides);
  std::unordered_set<UOp> outer = outer_tensors();
  outer.insert(condition);
  Block whole = branch(condition, sides[0], sides[1], outer);
  std::ranges::move(whole.checks, std::back_inserter(import_.checks));
  UOps results = std::move(whole.results);
  for (size_t length = first->results.size(); const auto& [result, axis, padded] : uneven) {
    const Size size = size_from(results[length++], {padded.greatest()});
    results[result] = narrow(results[result], axis, 0, smaller(size, padded));
  }
  results.resize(first->results.size());
  return results;
}

}  // namespace tenet::onnx
