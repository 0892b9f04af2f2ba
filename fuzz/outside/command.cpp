#include "fuzz/outside/command.h"

#include "front/formats/npy.h"
#include "front/models/load.h"
#include "front/onnx/export.h"
#include "fuzz/campaign/child.h"
#include "support/source.h"
#include "support/temporary_folder.h"

namespace tenet::fuzz {
namespace {

/// A framework may take long to import.
constexpr double kLeastSecondsToStart = 120;

class OutsideProgram final : public Executable {
 public:
  OutsideProgram(std::shared_ptr<OutsideCommand> command, UOp sink, std::string model)
      : command_(std::move(command)), sink_(sink), model_(std::move(model)) {}

  const std::vector<Array>& run(const Inputs& inputs) override {
    check_names_fit_files(sink_, inputs);
    return results_ = command_->run(model_.empty() ? onnx::export_model(sink_) : model_, inputs,
                                    sink_.arg_as<Names>());
  }

 private:
  std::shared_ptr<OutsideCommand> command_;
  UOp sink_;
  std::string model_;
  std::vector<Array> results_;
};

}  // namespace

void OutsideCommand::start() {
  const Child::Reply reply = child_.emplace(command_).ask("hello", std::max(seconds_, kLeastSecondsToStart));
  const auto* line = std::get_if<std::string>(&reply);
  if (line != nullptr && *line == "ready") return;
  child_.reset();
  fail<MissingError>("`{}` did not answer `hello` with `ready`: {}", command_,
                     line != nullptr ? fmt::format("it said {:?}", *line) : std::get<Fault>(reply).message);
}

void OutsideCommand::ask(const std::filesystem::path& folder, const std::string& model,
                         const Inputs& inputs) {
  write_file(folder / "model.onnx", model);
  for (const char* part : {"inputs", "outputs"}) std::filesystem::create_directory(folder / part);
  for (const auto& [name, array] : inputs) write_file(folder / "inputs" / (name + ".npy"), encode_npy(array));

  if (!child_) start();
  const Child::Reply reply = child_.value().ask(folder, seconds_);
  if (std::filesystem::exists(folder / "adapter.py")) adapter_ = read_file(folder / "adapter.py");
  if (const auto* fault = std::get_if<Fault>(&reply)) {
    child_.reset();
    throw Faulted(*fault);
  }
  const auto& line = std::get<std::string>(reply);
  if (line.starts_with("unsupported")) throw Declined(line);
  if (line.starts_with("error")) throw Faulted({FaultKind::Error, line});
  if (line != "ok")
    fail<MissingError>("`{}` must answer `ok`, `unsupported` or `error`, not {:?}", command_, line);
}

std::vector<Array> OutsideCommand::run(const std::string& model, const Inputs& inputs, const Names& outputs) {
  const TemporaryFolder folder;
  ask(folder.path(), model, inputs);
  std::vector<Array> results;
  for (const std::string& name : outputs) {
    const std::filesystem::path file = folder.path() / "outputs" / (name + ".npy");
    if (!std::filesystem::exists(file))
      throw Faulted({FaultKind::Error, fmt::format("it wrote no output `{}`", name)});
    results.push_back(load_tensor(file));
  }
  return results;
}

std::string OutsideCommand::optimize(const std::string& model, const Inputs& inputs) {
  const TemporaryFolder folder;
  ask(folder.path(), model, inputs);
  const std::filesystem::path file = folder.path() / "optimized.onnx";
  if (!std::filesystem::exists(file)) throw Faulted({FaultKind::Error, "it wrote no optimized.onnx"});
  return read_file(file);
}

void check_names_fit_files(UOp sink, const Inputs& inputs) {
  Names names = sink.arg_as<Names>();
  for (const auto& [name, array] : inputs) names.push_back(name);
  for (const std::string& name : names) {
    if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
      fail("an outside command gets each tensor in a file of its name, which {:?} cannot be", name);
  }
}

Compiler outside_compiler(std::shared_ptr<OutsideCommand> command, std::string model) {
  return
      [command = std::move(command), model = std::move(model)](UOp sink, const CompileOptions& /*options*/) {
        return std::make_unique<OutsideProgram>(command, sink, model);
      };
}

}  // namespace tenet::fuzz
