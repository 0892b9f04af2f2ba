#pragma once

#include <cstdint>
#include <string>

namespace tenet::cli {

/// A line that stays below the results on the standard error, if that is a terminal.
class StatusLine {
 public:
  StatusLine();
  ~StatusLine() { erase(); }
  StatusLine(const StatusLine&) = delete;

  bool is_shown() const { return is_shown_; }
  void show(std::string text);
  /// Prints a result to the standard output, above the line.
  void print(std::string_view result) const;

 private:
  void draw() const;
  void erase() const;

  bool is_shown_;
  std::string text_;
};

/// As in "[####      ] 4/10".
std::string progress_bar(int64_t done, int64_t total);

/// Prints each rule's result, with a bar below them.
class Progress {
 public:
  explicit Progress(size_t rules);

  void finish_one(std::string_view result);

 private:
  StatusLine line_;
  int64_t total_;
  int64_t done_ = 0;
};

}  // namespace tenet::cli
