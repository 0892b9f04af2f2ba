// Every command's flags. CLI11 is slow to compile, so no other file includes it: each command has a header
// with a plain struct of options, and a file that acts on them.

#include "api/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <memory>

#include "ir/error.h"

namespace tenet::cli {
namespace {

/// The commands, and the status of the one that ran.
class Commands {
 public:
  explicit Commands(CLI::App& app) : app_(app) {}

  /// `declare` binds the command's flags to the options that `run` is then given.
  template <class Options>
  void add(const char* name, const char* summary, void (*declare)(CLI::App&, Options&),
           Status (*run)(const Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App& command = *app_.add_subcommand(name, summary);
    declare(command, *options);
    command.callback([this, options, run] { status_ = run(*options); });
  }

  Status status() const { return status_; }

 private:
  CLI::App& app_;
  Status status_ = Status::Ok;
};

[[maybe_unused]] void declare_report(CLI::App& command, std::string& path) {
  command.add_option("--json", path, "Write a report to this file")->type_name("FILE");
}

}  // namespace

Status run_command_line(int argc, const char* const* argv) {
  CLI::App app("A tensor compiler in which the rule that runs is the rule that was proved.", "tenet");
  app.set_version_flag("--version", "tenet " TENET_VERSION);
  app.require_subcommand(0, 1);

  Commands commands(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::Ok;
  } catch (const CLI::ParseError& error) {
    fail("{}\nRun with --help to see the usage.", error.what());
  }
  if (app.get_subcommands().empty()) fail("no command was given\n{}", app.help());
  return commands.status();
}

}  // namespace tenet::cli
