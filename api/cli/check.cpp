#include "api/cli/check.h"

#include "api/cli/fuzz.h"
#include "api/cli/prove.h"
#include "fuzz/values.h"
#include "ir/specialize.h"
#include "ir/text.h"

namespace tenet {

/// examples/*.tenet
std::span<const EmbeddedFile> example_programs();

namespace cli {
namespace {

constexpr int64_t kCasesPerMode = 50;

/// Inputs with no default are drawn at random. Integers are kept small, as they are often positions.
std::optional<std::string> fault_in(const EmbeddedFile& example, const std::string& backend) {
  Graph graph;
  std::vector<DeclaredInput> declared;
  const UOp sink = parse_program(graph, {std::string(example.path), std::string(example.text)}, &declared);
  fuzz::Random random(0, 0);
  Inputs inputs;
  SizeValues sizes;
  for (const DeclaredInput& input : declared) {
    const UOp param = input.param;
    if (input.is_dim()) {
      const Wide middle = (param.facts().lo + param.facts().hi) / 2;
      sizes[input.name()] =
          static_cast<int64_t>(input.default_value ? input.default_value->at(0).as_int() : middle);
      inputs[input.name()] = size_entry(sizes[input.name()]);
      continue;
    }
    const fuzz::Style style = is_float(param.dtype()) ? fuzz::Style::Ordinary : fuzz::Style::Whole;
    inputs[input.name()] = input.default_value ? *input.default_value
                                               : fuzz::random_array(random, param.dtype(),
                                                                    shape_at(param.sizes(), sizes), style);
  }
  return fuzz::find_fault(sink, inputs, {.backend = backend, .math = MathMode::Exact, .check_stages = true});
}

Status run_examples(const std::string& backend, Json::List& entries) {
  size_t agreeing = 0;
  for (const EmbeddedFile& example : example_programs()) {
    const std::optional<std::string> fault = fault_in(example, backend);
    if (fault) fmt::print("{}: {}\n", example.path, *fault);
    agreeing += fault ? 0 : 1;
    entries.emplace_back(Json::Object{
        {"name", example.path}, {"backend", backend}, {"failure", fault ? Json(*fault) : Json()}});
  }
  fmt::print("{}: {} of {} examples agree with the evaluator\n", backend, agreeing,
             example_programs().size());
  return agreeing == example_programs().size() ? Status::Ok : Status::Wrong;
}

}  // namespace

Status check_installation(const CheckOptions& options) {
  const ProofSummary proofs = prove_shipped_rules(options.no_cache);
  fmt::print("{}\n", proofs.text);
  std::fflush(stdout);

  Status status = proofs.status;
  Json::List campaigns;
  Json::List examples;
  for (const std::string& backend : available_backends()) {
    if (backend == "eval") continue;  // it would be compared with itself
    for (const MathMode math : {MathMode::Exact, MathMode::Default}) {
      CampaignSummary summary =
          run_and_print({.cases = kCasesPerMode, .compile = {.backend = backend, .math = math}});
      status = worst(status, summary.status);
      campaigns.emplace_back(std::move(summary.fields));
    }
    status = worst(status, run_examples(backend, examples));
  }
  fmt::print("{}\n", status == Status::Ok ? "all checks passed" : "some checks did not pass");
  write_report(options.report,
               {{"ok", status == Status::Ok},
                {"proofs", Json::Object{{"ok", proofs.status == Status::Ok}, {"summary", proofs.text}}},
                {"fuzz", std::move(campaigns)},
                {"examples", std::move(examples)}});
  return status;
}

}  // namespace cli
}  // namespace tenet
