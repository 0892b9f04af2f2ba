#include "ir/eval/columns.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "ir/eval/arithmetic.h"

namespace tenet::eval {
namespace {

/// Long enough to hide the cost of choosing an op, and short enough to stay in the first cache.
constexpr int64_t kColumnLength = 256;

void read_column(const Strided& from, std::span<const Run> runs, int64_t step, Array& column) {
  int64_t place = 0;
  for (const auto& [start, stride, length] : runs) {
    if (from.beneath.empty()) copy_run(from.storage, {start + step, stride, length}, column, place);
    for (int64_t i = 0; i < length && !from.beneath.empty(); ++i)
      column.set(place + i, from.at(start + step + i * stride));
    place += length;
  }
}

/// Computes elementwise nodes over a shape whose axes are split in two. A column holds one element for
/// each of a run of places on the kept axes, all at one place on the stepped axes.
class Columns {
 public:
  Columns(Shape shape, Ints stepped_axes, const TensorValues& values)
      : shape_(std::move(shape)), stepped_axes_(std::move(stepped_axes)), values_(values) {}

  /// Makes `node` part of every step. Those of its sources that were not added are read from the values.
  void add(UOp node) {
    Operation operation{.op = node.op()};
    for (const UOp source : node.sources()) operation.operands.push_back(&column(source));
    operation.result = &new_column(node);
    operations_.push_back(std::move(operation));
  }

  const Array& column(UOp node) {
    if (const auto found = columns_.find(node); found != columns_.end()) return found->second;
    const Strided& value = values_.at(node);
    Layout kept{.offset = value.layout.offset};
    Layout stepped;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      Layout& part = std::ranges::count(stepped_axes_, axis) != 0 ? stepped : kept;
      part.shape.push_back(shape_[axis]);
      part.strides.push_back(node.shape().empty() ? 0 : value.layout.strides[axis]);
    }
    readers_.push_back({&value, Cursor(kept), Cursor(stepped), &new_column(node)});
    return *readers_.back().column;
  }

  /// Moves to the next `count` places on the kept axes.
  void start_run(int64_t count) {
    count_ = count;
    for (Reader& reader : readers_) {
      reader.runs.clear();
      for (int64_t left = count; left > 0;)
        left -= reader.runs.emplace_back(reader.kept.next_run(left)).length;
    }
  }

  /// Fills every column for the next place on the stepped axes.
  void step() {
    for (Reader& reader : readers_)
      read_column(*reader.value, reader.runs, reader.stepped.next(), *reader.column);
    for (const Operation& each : operations_) apply_each(each.op, each.operands, *each.result, count_);
  }

 private:
  struct Reader {
    const Strided* value;
    Cursor kept;
    Cursor stepped;
    Array* column;
    std::vector<Run> runs;
  };
  struct Operation {
    Op op;
    std::vector<const Array*> operands;
    Array* result = nullptr;
  };

  Array& new_column(UOp node) {
    return columns_.try_emplace(node, node.dtype(), Shape{kColumnLength}).first->second;
  }

  Shape shape_;
  Ints stepped_axes_;
  const TensorValues& values_;
  std::unordered_map<UOp, Array> columns_;
  std::vector<Reader> readers_;
  std::vector<Operation> operations_;
  int64_t count_ = 0;
};

/// Fills `result` in runs, each from the column that `compute(count)` gives.
void fill(Array& result, const auto& compute) {
  const int bytes = byte_size(result.dtype());
  for (int64_t done = 0; done < result.size(); done += kColumnLength) {
    const int64_t count = std::min(kColumnLength, result.size() - done);
    std::memcpy(result.data() + done * bytes, compute(count).data(), count * bytes);
  }
}

}  // namespace

Strided map_elements(UOp node, const TensorValues& values) {
  Shape distinct = node.shape();
  for (size_t axis = 0; axis < distinct.size(); ++axis) {
    const bool broadcast = std::ranges::all_of(node.sources(), [&](UOp source) {
      return source.shape().empty() || values.at(source).layout.strides[axis] == 0;
    });
    if (broadcast && distinct[axis] > 1) distinct[axis] = 1;
  }

  Columns columns(distinct, {}, values);
  columns.add(node);
  Strided result = Strided::of(Array(node.dtype(), distinct));
  fill(result.storage, [&](int64_t count) -> const Array& {
    columns.start_run(count);
    columns.step();
    return columns.column(node);
  });

  result.layout.shape = node.shape();
  for (size_t axis = 0; axis < distinct.size(); ++axis) {
    if (distinct[axis] == 1) result.layout.strides[axis] = 0;
  }
  return result;
}

Array reduce_elements(UOp node, std::span<const UOp> deferred, const TensorValues& values,
                      const Cancellation& cancellation) {
  const auto& [kind, axes] = node.arg_as<ReduceArg>();
  int64_t steps = 1;
  for (const int64_t axis : axes) steps *= node[0].shape()[axis];

  Columns columns(node[0].shape(), axes, values);
  for (const UOp member : deferred) columns.add(member);
  const Array& terms = columns.column(node[0]);

  const DType type = accumulator_type(node);
  const bool widens = type != node.dtype();
  const Op combine = combiner(kind);
  Array wide_terms(type, {kColumnLength});
  Array totals(type, {kColumnLength});
  Array result(type, node.shape());
  fill(result, [&, start = identity(kind, type)](int64_t count) -> const Array& {
    cancellation.poll();
    columns.start_run(count);
    for (int64_t i = 0; i < count; ++i) totals.set(i, start);
    for (int64_t step = 0; step < steps; ++step) {
      columns.step();
      if (widens) apply_each(Op::Cast, std::array{&terms}, wide_terms, count);
      apply_each(combine, std::array<const Array*, 2>{&totals, widens ? &wide_terms : &terms}, totals, count);
    }
    return totals;
  });
  return converted(result, node.dtype());
}

DType accumulator_type(UOp reduce) {
  const bool sum = reduce.arg_as<ReduceArg>().kind == ReduceKind::Sum;
  return sum && is_half(reduce.dtype()) ? DType::F32 : reduce.dtype();
}

Array converted(const Array& array, DType type) {
  if (array.dtype() == type) return array;
  Array result(type, array.shape());
  apply_each(Op::Cast, std::array{&array}, result, array.size());
  return result;
}

}  // namespace tenet::eval
