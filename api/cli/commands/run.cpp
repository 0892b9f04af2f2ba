#include <algorithm>
#include <chrono>
#include <filesystem>

#include "api/cli/arrays.h"
#include "api/cli/model.h"
#include "api/cli/overwrites.h"
#include "api/cli/progress.h"
#include "api/cli/reports/compilation.h"
#include "api/viewer/inspection.h"
#include "support/file_batch.h"
#include "support/suggest.h"

namespace tenet::cli {
namespace {

/// A terminal gets a bar, and a log a line now and then. A quick check shows nothing.
class CheckMeter {
 public:
  void tell(std::string_view step, int64_t done, int64_t total) {
    if (Clock::now() - last_ < std::chrono::milliseconds(line_.is_shown() ? 200 : 10'000)) return;
    last_ = Clock::now();
    line_.show(fmt::format("{} {}", progress_bar(done, total), step));
    if (!line_.is_shown()) fmt::print(stderr, "--check: {}, {} of {} done\n", step, done, total);
  }

 private:
  using Clock = std::chrono::steady_clock;
  StatusLine line_;
  Clock::time_point last_ = Clock::now();
};

Status print_check(const std::string& name, const Agreement& check) {
  if (check.mismatch) {
    const bool is_own = check.mismatch->starts_with(name + "[");
    fmt::print("mismatch: {}{}\n", is_own ? "" : fmt::format("on the way to {}, ", name), *check.mismatch);
  } else if (check.unjudged > 0) {
    fmt::print(
        "undecided: {} element(s) of {}, or on the way to it, could not be judged, and the rest agree (error "
        "{:.3g})\n",
        check.unjudged, name, check.error);
  } else if (check.has_evaluators_bits) {
    fmt::print("{} agrees with the evaluator (compared bit for bit)\n", name);
  } else {
    fmt::print("{} agrees with the evaluator (each element is within its bound; error {:.3g})\n", name,
               check.error);
  }
  return check.mismatch ? Status::Wrong : check.agrees() ? Status::Ok : Status::Undecided;
}

Status print_checks(std::span<const Output> outputs) {
  Status status = Status::Ok;
  bool has_undecided = false;
  for (const Output& output : outputs) {
    const Status own = print_check(shown_name(output.name), output.check.value());
    has_undecided |= own == Status::Undecided;
    status = worst(status, own);
  }
  if (has_undecided) fmt::print(stderr, "note: under `--math exact` every element is judged\n");
  return status;
}

/// Adds the field `check` to the report of the quantisation.
Status print_audit(const RunReport& ran, Json& report) {
  double greatest = ran.products[0].share_of_bound;
  for (size_t i = 0; i < ran.products.size(); ++i) {
    const auto& [type, share] = ran.products[i];
    greatest = std::max(greatest, share);
    if (share <= 1) continue;
    fmt::print("mismatch: the error of quantised product {}, a {}, is {:.3g} times its bound\n", i + 1, type,
               share);
  }
  if (greatest <= 1)
    fmt::print("each quantised product keeps its bound (the worst error is {:.3g} of it)\n", greatest);
  report["check"] = {{"agrees", greatest <= 1}, {"share_of_bound", greatest}};
  for (const Output& output : ran.outputs) {
    if (output.drift)
      fmt::print("quantising changes {} by {:.3g} of its greatest value\n", shown_name(output.name),
                 *output.drift);
  }
  return greatest <= 1 ? Status::Ok : Status::Wrong;
}

Json output_entry(const Output& output, const Json& file) {
  Json fields = {{"name", output.name},
                 {"file", file},
                 {"dtype", to_string(output.value.dtype())},
                 {"shape", list_of(output.value.shape(), std::mem_fn(&Size::value))}};
  if (const std::optional<Agreement>& check = output.check) {
    fields["check"] = {{"agrees", check->agrees()},
                       {"error", check->error},
                       {"mismatch", or_null(check->mismatch)},
                       {"unjudged", check->unjudged}};
  }
  return fields;
}

}  // namespace

Status run_model(const RunFlags& flags) {
  BoundModel model = load_model(flags.model);
  check_output_files(flags, model);
  const std::vector<std::string> files = file_names(model.outputs());
  const bool writes = !flags.output_dir.empty();
  Json quantization = {{"products", model.quantized_products()}, {"bound", quantization_bound()}};

  Json report = {{"outputs", Json::array()}};
  Status status = Status::Ok;
  std::optional<CheckMeter> meter;
  RunOptions options{.validate = flags.validate, .check = flags.check};
  options.on_compiled = [&](const std::optional<Validation>& validation) {
    report_simulation(flags.model.compile, report);
    status = status_of(report_validation(validation, stdout, report));
  };
  options.on_outputs = [&](const std::vector<Output>& outputs) {
    for (const Output& output : outputs) {
      if (!writes)
        fmt::print("{}: {} = {}\n", shown_name(output.name), type_text(output.value),
                   viewer::first_values(output.value));
    }
    meter.emplace();
  };
  options.on_check_progress = [&](std::string_view step, int64_t done, int64_t total) {
    meter->tell(step, done, total);
  };
  const RunReport ran = run(std::move(model), options);
  meter.reset();
  if (status == Status::Wrong) {
    write_report(flags.model.report, report);
    return status;
  }

  if (flags.check) status = worst(status, print_checks(ran.outputs));
  if (!ran.products.empty()) status = worst(status, print_audit(ran, quantization));
  if (!flags.model.quantize.empty()) report["quantization"] = quantization;
  // Nothing is written until all that can fail has been done.
  const auto path_of = [&](size_t i) {
    return (std::filesystem::path(flags.output_dir) / files[i]).string();
  };
  FileBatch written;
  for (size_t i = 0; i < files.size(); ++i) {
    report["outputs"].push_back(output_entry(ran.outputs[i], writes ? Json(files[i]) : Json()));
    if (writes) add_npy(written, path_of(i), ran.outputs[i].value);
  }
  commit_with_report(written, flags.model.report, report);
  for (size_t i = 0; writes && i < files.size(); ++i)
    fmt::print("{}: {} in {}\n", shown_name(ran.outputs[i].name), type_text(ran.outputs[i].value),
               path_of(i));
  return status;
}

}  // namespace tenet::cli
