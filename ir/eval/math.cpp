#include "ir/eval/math.h"

#include <algorithm>

#include "ir/text/function.h"

namespace tenet {

std::span<const EmbeddedFile> library_files();

namespace {

/// A file may call the functions of those before it.
constexpr std::array<std::string_view, 8> kFileOrder = {"exact", "exp", "log",  "tanh",
                                                        "erf",   "pow", "trig", "half"};

/// Every definition, read once. The op `exp` is the function `soft_exp`, and so on.
class Library {
 public:
  Library() {
    for (const std::string_view stem : kFileOrder) read(fmt::format("ir/library/{}.tenet", stem));
    for (const OpInfo& row : op_table()) {
      if (!has_flag(row.op, Transcendental)) continue;
      for (const DType type : kMachineTypes) {
        if (accepts(row.op, type)) bind(row, type);
      }
    }
  }

  const Function& definition(Op op, DType type) const {
    const Function* function = definitions_[static_cast<size_t>(op)][static_cast<size_t>(type)];
    if (function == nullptr) fail<InternalError>("`{}` has no definition on {}", op, type);
    return *function;
  }

 private:
  void read(const std::string& path) {
    const auto file = std::ranges::find(library_files(), path, &EmbeddedFile::path);
    if (file == library_files().end()) fail<InternalError>("{} was not built in", path);
    for (Tokens& statement : split_statements({path, std::string(file->text)})) functions_.define(statement);
  }

  void bind(const OpInfo& row, DType type) {
    definitions_[static_cast<size_t>(row.op)][static_cast<size_t>(type)] =
        functions_.find(fmt::format("soft_{}", row.name), std::vector(row.arity, type));
  }

  Functions functions_;
  std::array<std::array<const Function*, static_cast<size_t>(DType::Void) + 1>, kOpCount> definitions_{};
};

const Function& definition(Op op, DType type) {
  static const Library library;
  return library.definition(op, type);
}

}  // namespace

Scalar call_math(Op op, std::span<const Scalar> operands) {
  return definition(op, operands[0].dtype()).run(operands);
}

UOp inline_math(UOp node) {
  return definition(node.op(), node.dtype()).expand(node.graph(), node.sources())[0];
}

}  // namespace tenet
