#pragma once

#include <filesystem>

#include "fuzz/campaign/child.h"
#include "fuzz/judge/differential.h"

namespace tenet::fuzz {

struct NamedFile {
  std::string name;  ///< it may have folders
  std::string bytes;

  auto fields() const { return std::tie(name, bytes); }
  auto fields() { return std::tie(name, bytes); }
};
using Files = std::vector<NamedFile>;

/// A shell command that is handed models, as docs/fuzzing-others.md describes. It starts with the first, and
/// again after it has crashed or taken more than `seconds` over one. The methods throw Faulted or Declined as
/// it answers, and MissingError if it does not keep to the protocol.
class OutsideCommand {
 public:
  OutsideCommand(std::string command, double seconds) : command_(std::move(command)), seconds_(seconds) {}

  /// `model` is a ModelProto, and `outputs` names its results.
  std::vector<Array> run(const std::string& model, const Inputs& inputs, const Names& outputs);
  /// Gives the model that it makes of this one.
  std::string optimize(const std::string& model, const Inputs& inputs);

  /// The `adapter.py` that it last left beside a model, if any.
  const std::string& adapter() const { return adapter_; }

 private:
  void start();
  void ask(const std::filesystem::path& folder, const std::string& model, const Inputs& inputs);

  std::string command_;
  double seconds_;
  std::optional<Child> child_;
  std::string adapter_;
};

/// Hands each program to the command: as `model` if that is not empty, and otherwise as it is exported.
Compiler outside_compiler(std::shared_ptr<OutsideCommand> command, std::string model = {});

/// Throws InputError if an input or output has a name that would lead out of the protocol's folder.
void check_names_fit_files(UOp sink, const Inputs& inputs);

}  // namespace tenet::fuzz
