#include "fuzz/differential.h"

#include "front/compare.h"
#include "ir/evaluator.h"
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

}  // namespace

std::optional<std::string> find_fault(UOp sink, const Inputs& inputs, const CompileOptions& options,
                                      const Compiler& compiler) {
  // The expected values may share storage with the inputs, so the compiled code gets copies.
  const std::vector<Array> expected = evaluate(sink, inputs);
  Inputs copies;
  for (const auto& [name, array] : inputs) copies.emplace(name, array.clone());
  const Names& names = sink.arg_as<Names>();
  try {
    const std::unique_ptr<Executable> executable = compiler(sink, options);
    if (auto difference = first_difference(names, executable->run(copies), expected)) return difference;
    // A second run finds code that relies on fresh memory.
    if (auto difference = first_difference(names, executable->run(copies), expected)) {
      return "on the second run, " + *difference;
    }
  } catch (const MissingError&) {
    throw;
  } catch (const std::exception& error) {
    return fmt::format("the compiler threw: {}", error.what());
  }
  if (copies != inputs) return "the compiled program changed an input";
  return std::nullopt;
}

}  // namespace tenet::fuzz
