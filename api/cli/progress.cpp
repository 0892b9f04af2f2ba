#include "api/cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace tenet::cli {
namespace {

constexpr size_t kBarWidth = 30;

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

StatusLine::StatusLine() : is_shown_(can_redraw()) {}

void StatusLine::show(std::string text) {
  erase();
  text_ = std::move(text);
  draw();
}

void StatusLine::print(std::string_view result) const {
  erase();
  fmt::print("{}", result);
  std::fflush(stdout);
  draw();
}

void StatusLine::draw() const {
  if (is_shown_) fmt::print(stderr, "{}", text_);
}

void StatusLine::erase() const {
  if (is_shown_ && !text_.empty()) std::fputs("\r\x1b[K", stderr);
}

std::string progress_bar(int64_t done, int64_t total) {
  return fmt::format("[{:<{}}] {}/{}", std::string(kBarWidth * done / std::max<int64_t>(total, 1), '#'),
                     kBarWidth, done, total);
}

Progress::Progress(size_t rules) : total_(static_cast<int64_t>(rules)) {
  if (total_ > 0) line_.show(progress_bar(0, total_));
}

void Progress::finish_one(std::string_view result) {
  line_.print(result);
  line_.show(progress_bar(++done_, total_));
}

}  // namespace tenet::cli
