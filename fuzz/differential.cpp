#include "fuzz/differential.h"

#include <algorithm>

#include "front/compare.h"
#include "ir/evaluator.h"
#include "ir/specialize.h"
#include "ir/state.h"
#include "ir/symbolic.h"
#include "ir/traverse.h"
#include "ir/typing.h"

namespace tenet::fuzz {
namespace {

std::optional<std::string> first_difference(const Names& names, std::span<const Array> results,
                                            std::span<const Array> expected) {
  if (results.size() != expected.size()) {
    return fmt::format("there are {} results, not {}", results.size(), expected.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (type_of(results[i]) != type_of(expected[i])) {
      return fmt::format("{} is {}, not {}", names[i], type_of(results[i]), type_of(expected[i]));
    }
    if (const std::optional<int64_t> at = compare(results[i], expected[i], 0).mismatch) {
      return fmt::format("{}{} is {}, and the evaluator gives {}", names[i],
                         to_string(coordinates_of(*at, results[i].shape())), results[i].at(*at),
                         expected[i].at(*at));
    }
  }
  return std::nullopt;
}

/// The same values, repeated or cut short, for the least or the greatest value of every size.
Inputs at_other_sizes(UOp sink, Inputs inputs, int64_t SizeVar::* bound) {
  SizeValues sizes;
  for (const SizeVar& dim : size_variables(sink)) inputs[dim.name] = size_entry(sizes[dim.name] = dim.*bound);
  for (const UOp param : find_all(sink, Op::Param)) {
    if (!param.is_symbolic()) continue;
    Array& given = inputs.at(param.arg_as<ParamArg>().name);
    Array resized(param.dtype(), shape_at(param.sizes(), sizes));
    for (int64_t i = 0; given.size() > 0 && i < resized.size(); ++i)
      resized.set(i, given.at(i % given.size()));
    given = resized;
  }
  return inputs;
}

struct Run {
  std::string_view occasion;
  Inputs inputs;  ///< with no states, after the first
  std::vector<Array> expected;
};

/// A second run finds code that relies on fresh memory, and carries the states on. The order of the others
/// leaves stale values beyond the live sizes.
std::vector<Run> runs_of(UOp sink, const Inputs& inputs) {
  std::vector<Run> runs{{"", inputs, evaluate(sink, inputs)}};
  const Inputs later = without_states(sink, inputs);
  const bool is_stateful = std::ranges::any_of(find_all(sink, Op::Param), is_state);
  const auto add = [&](std::string_view occasion, const Inputs& given, bool is_alike) {
    const std::vector<Array> last = runs.back().expected;
    runs.push_back({occasion, given, is_alike ? last : evaluate(sink, with_next_states(sink, given, last))});
  };
  if (size_variables(sink).empty()) {
    add("on the second run, ", later, !is_stateful);
  } else {
    add("at the greatest sizes, ", at_other_sizes(sink, later, &SizeVar::greatest), false);
    add("at the least sizes, ", at_other_sizes(sink, later, &SizeVar::least), false);
  }
  return runs;
}

}  // namespace

std::optional<std::string> find_fault(UOp sink, const Inputs& inputs, const CompileOptions& options,
                                      const Compiler& compiler) {
  const std::vector<Run> runs = runs_of(sink, inputs);
  try {
    const std::unique_ptr<Executable> executable = compiler(sink, options);
    for (const Run& run : runs) {
      // The expected values may share storage with the inputs, so the compiled code gets copies.
      Inputs copies;
      for (const auto& [name, array] : run.inputs) copies.emplace(name, array.clone());
      if (auto difference = first_difference(sink.arg_as<Names>(), executable->run(copies), run.expected))
        return std::string(run.occasion) + *difference;
      if (copies != run.inputs) return "the compiled program changed an input";
    }
  } catch (const MissingError&) {
    throw;
  } catch (const std::exception& error) {
    return fmt::format("the compiler threw: {}", error.what());
  }
  return std::nullopt;
}

}  // namespace tenet::fuzz
