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

class Command {
 public:
  Command(std::string command, double seconds) : command_(std::move(command)), seconds_(seconds) {}

  std::vector<Array> run(UOp sink, const Inputs& inputs) {
    check_names_fit_files(sink, inputs);
    const TemporaryFolder folder;
    write_file(folder.path() / "model.onnx", onnx::export_model(sink));
    for (const char* part : {"inputs", "outputs"}) std::filesystem::create_directory(folder.path() / part);
    for (const auto& [name, array] : inputs)
      write_file(folder.path() / "inputs" / (name + ".npy"), encode_npy(array));

    if (!child_) start();
    const Child::Reply reply = child_->ask(folder.path(), seconds_);
    if (const auto* fault = std::get_if<Fault>(&reply)) {
      child_.reset();
      throw Faulted(*fault);
    }
    const auto& line = std::get<std::string>(reply);
    if (line.starts_with("unsupported")) throw Declined(line);
    if (line.starts_with("error")) throw Faulted({FaultKind::Error, line});
    if (line != "ok")
      fail<MissingError>("`{}` must answer `ok`, `unsupported` or `error`, not {:?}", command_, line);

    std::vector<Array> results;
    for (const std::string& name : sink.arg_as<Names>()) {
      const std::filesystem::path file = folder.path() / "outputs" / (name + ".npy");
      if (!std::filesystem::exists(file))
        throw Faulted({FaultKind::Error, fmt::format("it wrote no output `{}`", name)});
      results.push_back(load_tensor(file));
    }
    return results;
  }

 private:
  void start() {
    const Child::Reply reply =
        child_.emplace(command_).ask("hello", std::max(seconds_, kLeastSecondsToStart));
    const auto* line = std::get_if<std::string>(&reply);
    if (line != nullptr && *line == "ready") return;
    child_.reset();
    fail<MissingError>("`{}` did not answer `hello` with `ready`: {}", command_,
                       line != nullptr ? fmt::format("it said {:?}", *line) : std::get<Fault>(reply).message);
  }

  std::string command_;
  double seconds_;
  std::optional<Child> child_;
};

class OutsideProgram final : public Executable {
 public:
  OutsideProgram(std::shared_ptr<Command> command, UOp sink) : command_(std::move(command)), sink_(sink) {}

  const std::vector<Array>& run(const Inputs& inputs) override {
    return results_ = command_->run(sink_, inputs);
  }

 private:
  std::shared_ptr<Command> command_;
  UOp sink_;
  std::vector<Array> results_;
};

}  // namespace

void check_names_fit_files(UOp sink, const Inputs& inputs) {
  Names names = sink.arg_as<Names>();
  for (const auto& [name, array] : inputs) names.push_back(name);
  for (const std::string& name : names) {
    if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
      fail("an outside command gets each tensor in a file of its name, which {:?} cannot be", name);
  }
}

Compiler outside_compiler(const std::string& command, double seconds) {
  return [shared = std::make_shared<Command>(command, seconds)](UOp sink, const CompileOptions& /*options*/) {
    return std::make_unique<OutsideProgram>(shared, sink);
  };
}

}  // namespace tenet::fuzz
