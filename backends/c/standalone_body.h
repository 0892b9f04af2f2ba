#pragma once

// The statements of stand-alone C that run a program's kernels. They work on one block, `memory`, in which
// every tensor is packed at the start of room for its bounds, and on `scratch`.

#include "backends/driver/engine.h"
#include "passes/control_plan.h"

namespace tenet::c {

class StandaloneBody {
 public:
  /// By name, expressions that point to tensors.
  using Places = std::map<std::string, std::string>;

  /// These two give the place of new bytes of the block, and of a constant.
  std::string reserve(int64_t bytes);
  std::string add_constant(const Array& array);

  /// From now on, this C variable holds the size.
  void name_size(const std::string& size, std::string variable) { sizes_[size] = std::move(variable); }
  std::string size_text(const Size& size) const;
  /// The statement that copies a tensor's live elements.
  std::string copy_text(const std::string& to, const std::string& from, const TensorType& type) const;

  /// Adds what computes a Stage::Tensor program, and gives the places of its results.
  Names add_program(UOp sink, const Places& inputs, const CompileOptions& options);

  /// Definitions for the file's top level.
  const std::string& kernels() const { return kernels_; }
  const std::string& constants() const { return constants_; }
  /// The statements that precede the first run, and those of each run.
  const std::string& once() const { return once_; }
  const std::string& every_run() const { return every_run_; }
  int64_t bytes() const { return bytes_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }

 private:
  Names add_kernels(UOp sink, const Places& inputs, const CompileOptions& options);
  Names add_pieces(UOp sink, Places values, const CompileOptions& options);
  Names add_loop(const ControlPlan::Piece& piece, Places values, const CompileOptions& options);
  /// Of the live elements along `axis` and those after it.
  std::string bytes_text(const TensorType& type, size_t axis = 0) const;
  void line(const std::string& text) { every_run_ += std::string(2 * depth_, ' ') + text + '\n'; }

  std::map<std::string, std::string> sizes_;
  std::string kernels_;
  std::string constants_;
  std::string once_;
  std::string every_run_;
  int64_t bytes_ = 0;
  int64_t scratch_bytes_ = 0;
  int64_t names_made_ = 0;
  size_t depth_ = 1;
};

}  // namespace tenet::c
