#include "api/cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

namespace tenet::cli {
namespace {

constexpr size_t kBarWidth = 30;

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

Progress::Progress(size_t rules) : total_(rules), is_shown_(rules > 0 && can_redraw()) { draw(); }

void Progress::finish_one(std::string_view result) {
  erase();
  fmt::print("{}", result);
  std::fflush(stdout);
  ++done_;
  draw();
}

void Progress::draw() const {
  if (!is_shown_) return;
  fmt::print(stderr, "[{:<{}}] {}/{}", std::string(kBarWidth * done_ / total_, '#'), kBarWidth, done_,
             total_);
}

void Progress::erase() const {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
}

}  // namespace tenet::cli
