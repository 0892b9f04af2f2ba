#include "front/optimizer/optimize.h"

#include <array>

#include "api/library/toolkit/rules.h"
#include "api/library/toolkit/source.h"
#include "rules/engine/shipped.h"
#include "support/suggest.h"

namespace tenet::api {
namespace {

using Counts = std::map<std::string, int64_t>;

int64_t total_of(const Counts& counts) {
  int64_t total = 0;
  for (const auto& [name, count] : counts) total += count;
  return total;
}

std::string count_lines(const Counts& counts) {
  std::string lines;
  for (const auto& [name, count] : counts) lines += fmt::format("{:>7}  {}\n", count, name);
  return lines;
}

std::string operator_lines(const Optimization& result) {
  std::map<std::string, std::pair<int64_t, int64_t>> counts;
  for (const auto& [type, count] : result.operators_before) counts[type].first = count;
  for (const auto& [type, count] : result.operators_after) counts[type].second = count;
  std::string lines;
  for (const auto& [type, count] : counts) {
    if (count.first != count.second)
      lines += fmt::format("{:>7} -> {:<5} {}\n", count.first, count.second, shown_name(type));
  }
  return lines;
}

std::string check_line(const Optimization& result) {
  const std::string& detail = result.check_detail;
  switch (result.check) {
    case Optimization::Check::Agrees:
      return fmt::format("check: both models give {} on random inputs{}\n",
                         result.check_error == 0 ? "the same outputs"
                                                 : fmt::format("outputs within {:.1e}", result.check_error),
                         detail.empty() ? "" : ", with " + detail);
    case Optimization::Check::Differs:
      return fmt::format("check: failed, so nothing was written: {}\n", detail);
    case Optimization::Check::Undecided: return fmt::format("check: undecided: {}\n", detail);
    default: return detail.empty() ? "" : fmt::format("check: skipped: {}\n", detail);
  }
}

std::string text_of(const Optimization& result) {
  std::string text =
      fmt::format("nodes: {} -> {}\n{}", result.nodes_before, result.nodes_after, operator_lines(result));
  text += fmt::format("constants folded: {}\nrepeated values: {}\n", result.folded, result.repeated);
  if (!result.rules.empty()) text += "rules applied:\n" + count_lines(result.rules);
  if (result.fast_saving > 0)
    text += fmt::format("--math fast would remove {} more, by:\n{}", result.fast_saving,
                        count_lines(result.fast_rules));
  return text + check_line(result);
}

}  // namespace

std::string to_string(Optimization::Check check) {
  constexpr std::array kNames = {"agrees", "differs", "undecided", "skipped"};
  return kNames.at(static_cast<size_t>(check));
}

Optimization optimize(const Source& source, const std::string& output, const OptimizeOptions& options) {
  return for_caller([&] {
    if (!is_onnx(source)) fail("{}: only an ONNX model can be optimised", source_name(source));
    const std::span<const Rule> own = proved(options.rules);
    const Bindings promised = bindings_of(options.dims);
    const auto* path = std::get_if<std::string>(&source);
    optimizer::Report report = optimizer::optimize(
        path != nullptr ? optimizer::ModelSource(*path) : std::get<OnnxBytes>(source).bytes, output,
        {inner(options.math), addresses_of(own), rules_to_disable(options.disabled_rules, own),
         promised.dimensions, promised.ranges, options.check});

    Optimization result{total_of(report.operators_before),
                        total_of(report.operators_after),
                        report.operators_before,
                        report.operators_after,
                        report.changes.folded,
                        report.changes.repeated,
                        report.changes.rules,
                        report.looser_rules,
                        std::max<int64_t>(report.looser_saving, 0)};
    if (report.trial) {
      result.check = static_cast<Optimization::Check>(report.trial->outcome);
      result.check_error = report.trial->error;
      result.check_detail = report.trial->detail;
    }
    result.model = std::move(report.bytes);
    result.text = text_of(result);
    return result;
  });
}

}  // namespace tenet::api
