// The one place that turns errors into messages and exit statuses.

#include <cfenv>
#include <cstdio>
#include <cstring>
#include <new>

#include "api/cli/commands.h"
#include "api/viewer/inspection.h"

namespace tenet::cli {
namespace {

/// Allocates nothing, since it also reports that memory ran out.
Status complain(Status status, const char* message) noexcept {
  std::fflush(stdout);
  // Editors and CI find an error by the place at the start of its line.
  const std::string_view first_line(message, std::strcspn(message, "\n"));
  const bool has_place = first_line.find(": error: ") != std::string_view::npos;
  std::fprintf(stderr, "%s%s\n",
               status == Status::Bug ? "internal error: "
               : has_place           ? ""
                                     : "error: ",
               message);
  if (status == Status::Bug) {
    std::fputs("This is a bug in Tenet. Please report it, with the command and its inputs.\n", stderr);
  }
  return status;
}

Status run_guarded(int argc, const char* const* argv) noexcept {
  std::fesetenv(FE_DFL_ENV);  // a preloaded library may have changed it
  try {
    if (argc == 2 && viewer::serves_as_worker(argv[1])) return Status::Ok;
    const Status status = run_command_line(argc, argv);
    if (std::fflush(stdout) != 0) return complain(Status::Missing, "cannot write to the standard output");
    return status;
  } catch (const UnprovedError& error) {
    return complain(status_of(error.worst()), error.what());
  } catch (const api::InputError& error) {
    return complain(Status::BadInput, error.what());
  } catch (const api::MissingError& error) {
    return complain(Status::Missing, error.what());
  } catch (const tenet::InputError& error) {  // the command's own, and those of the files that it writes
    return complain(Status::BadInput, error.what());
  } catch (const tenet::MissingError& error) {
    return complain(Status::Missing, error.what());
  } catch (const std::bad_alloc&) {
    return complain(Status::Missing, "there is not enough memory");
  } catch (const std::exception& error) {
    return complain(Status::Bug, error.what());
  } catch (...) {
    return complain(Status::Bug, "an exception of an unknown type");
  }
}

}  // namespace
}  // namespace tenet::cli

int main(int argc, char** argv) { return static_cast<int>(tenet::cli::run_guarded(argc, argv)); }
