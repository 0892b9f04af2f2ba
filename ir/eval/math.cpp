#include "ir/eval/math.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "ir/eval/arithmetic.h"
#include "ir/eval/strided.h"
#include "ir/text/function.h"

namespace tenet {

std::span<const EmbeddedFile> library_files();

namespace {

/// A file may call the functions of those before it.
constexpr std::array<std::string_view, 8> kFileOrder = {"exact", "exp", "log",  "tanh",
                                                        "erf",   "pow", "trig", "half"};

/// The op `exp` is the function `soft_exp`, and so on. Reading all the files would be a large part of a small
/// compilation, so it reads only as far as the definition that is asked for.
class Library {
 public:
  const Function& definition(Op op, DType type) {
    Entry& entry = entries_[static_cast<size_t>(op)][static_cast<size_t>(type)];
    std::call_once(entry.is_read, [&] { entry.function = read_up_to(op, type); });
    return entry.function;
  }

 private:
  struct Entry {
    std::once_flag is_read;
    Function function;
  };

  Function read_up_to(Op op, DType type) {
    const std::scoped_lock lock(mutex_);
    const std::string name = fmt::format("soft_{}", op);
    for (;; read(fmt::format("ir/library/{}.tenet", kFileOrder[files_read_++]))) {
      if (const Function* function = functions_.find(name, std::vector(info(op).arity, type)))
        return *function;
      if (files_read_ == kFileOrder.size()) fail<InternalError>("`{}` has no definition on {}", op, type);
    }
  }

  void read(const std::string& path) {
    const auto file = std::ranges::find(library_files(), path, &EmbeddedFile::path);
    if (file == library_files().end()) fail<InternalError>("{} was not built in", path);
    for (Tokens& statement : split_statements({path, std::string(file->text)})) functions_.define(statement);
  }

  std::mutex mutex_;
  size_t files_read_ = 0;
  Functions functions_;
  std::array<std::array<Entry, static_cast<size_t>(DType::Void) + 1>, kOpCount> entries_;
};

const Function& definition(Op op, DType type) {
  static Library library;
  return library.definition(op, type);
}

}  // namespace

Scalar call_math(Op op, std::span<const Scalar> operands) {
  return definition(op, operands[0].dtype()).run(operands);
}

void call_math_on_each(Op op, std::span<const Array* const> operands, Array& result, int64_t count) {
  const Function& function = definition(op, operands[0]->dtype());
  std::vector<Array> values;
  values.reserve(operands.size() + function.constants.size() + function.steps.size());
  for (const Array* operand : operands) values.push_back(*operand);
  for (const Scalar& constant : function.constants) {
    Array& column = values.emplace_back(constant.dtype(), Shape{count});
    column.set(0, constant);
    eval::copy_run(column, {0, 0, count - 1}, column, 1);
  }
  for (const Function::Step& step : function.steps) {
    std::array<const Array*, 3> sources{};
    for (size_t k = 0; k < step.arity; ++k) sources[k] = &values[step.operands[k]];
    apply_each(step.op, std::span(sources).first(step.arity), values.emplace_back(step.dtype, Shape{count}),
               count);
  }
  std::memmove(result.data(), values[function.results[0]].data(), count * byte_size(result.dtype()));
}

UOp inline_math(UOp node) {
  return definition(node.op(), node.dtype()).expand(node.graph(), node.sources())[0];
}

}  // namespace tenet
