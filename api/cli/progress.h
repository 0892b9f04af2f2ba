#pragma once

#include <cstddef>
#include <string_view>

namespace tenet::cli {

/// Prints each rule's result. If the standard error is a terminal, it keeps a bar there below them.
class Progress {
 public:
  explicit Progress(size_t rules);
  ~Progress() { erase(); }
  Progress(const Progress&) = delete;

  void finish_one(std::string_view result);

 private:
  void draw() const;
  void erase() const;

  size_t total_;
  size_t done_ = 0;
  bool is_shown_;
};

}  // namespace tenet::cli
