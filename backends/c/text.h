#pragma once

#include <fmt/format.h>

#include <string>

namespace tenet::c {

/// The statements of a function, indented by their blocks.
class BlockText {
 public:
  const std::string& text() const { return text_; }

 protected:
  void line(const std::string& statement) { text_ += fmt::format("{:{}}{}\n", "", 2 * depth_, statement); }

  void open(const std::string& header) {
    line(header + " {");
    ++depth_;
  }

  void close() {
    --depth_;
    line("}");
  }

 private:
  std::string text_;
  int depth_ = 1;
};

}  // namespace tenet::c
