#pragma once

// A transformer encoder of any depth, for measuring how the compiler's work grows.

#include "ir/core/build.h"

namespace tenet::bench {

/// Its weights are small, so that the memory measured is the compiler's own.
class Encoder {
 public:
  static UOp build(Graph& graph, int layers) {
    Encoder encoder(graph);
    UOp x = graph.make(Op::Param, {}, ParamArg{"x", DType::F32, {kLength, kWidth}});
    for (int layer = 0; layer < layers; ++layer) x = encoder.feed_forward(encoder.attend(x));
    return graph.make(Op::Sink, {x}, Names{"y"});
  }

 private:
  static constexpr int64_t kLength = 32;
  static constexpr int64_t kWidth = 32;
  static constexpr int64_t kHeads = 2;

  explicit Encoder(Graph& graph) : graph_(graph) {}

  UOp attend(UOp x) {
    const UOp normal = normalized(x);
    const auto heads = [&](const Ints& order) {
      return permute(reshape(dense(normal, kWidth), {kLength, kHeads, kWidth / kHeads}), order);
    };
    const UOp queries = heads({1, 0, 2});
    const UOp keys = heads({1, 2, 0});
    const UOp values = heads({1, 0, 2});
    const UOp scores = scaled(product(queries, keys), 0.25);
    const UOp powers = unary(Op::Exp, scores - over_rows(ReduceKind::Maximum, scores));
    const UOp mixed = product(powers / over_rows(ReduceKind::Sum, powers), values);
    return x + dense(reshape(permute(mixed, {1, 0, 2}), x.shape()), kWidth);
  }

  UOp feed_forward(UOp x) {
    const UOp hidden = dense(normalized(x), 4 * kWidth);
    return x + dense(scaled(hidden + hidden * unary(Op::Erf, scaled(hidden, 0.7071)), 0.5), kWidth);
  }

  UOp normalized(UOp x) {
    const UOp centred = x - scaled(over_rows(ReduceKind::Sum, x), 1.0 / kWidth);
    const UOp deviation =
        unary(Op::Sqrt, scaled(over_rows(ReduceKind::Sum, centred * centred), 1.0 / kWidth));
    return biased(centred / deviation * broadcast_to(weights({kWidth}), x.shape()));
  }

  UOp dense(UOp x, int64_t width) { return biased(product(x, weights({x.shape().back(), width}))); }
  UOp biased(UOp x) { return x + broadcast_to(weights({x.shape().back()}), x.shape()); }

  UOp scaled(UOp x, double factor) {
    return x * broadcast_to(graph_.constant(Scalar::from_double(DType::F32, factor)), x.shape());
  }

  UOp weights(const Shape& shape) {
    Array array(DType::F32, shape);
    for (int64_t i = 0; i < array.size(); ++i) {
      seed_ = hash_combine(seed_, i);
      array.set(i, Scalar::from_double(DType::F32, static_cast<double>(seed_ % 2001) / 1e4 - 0.1));
    }
    return graph_.make(Op::Data, {}, array);
  }

  static UOp with_unit_axis(UOp x, int from_end) {
    Shape shape = x.shape();
    shape.insert(shape.end() - from_end, 1);
    return reshape(x, shape);
  }

  static UOp reduced(ReduceKind kind, UOp x, int from_end) {
    return x.graph().make(Op::Reduce, {x}, ReduceArg{kind, {std::ssize(x.shape()) - 1 - from_end}});
  }

  static UOp over_rows(ReduceKind kind, UOp x) {
    return expand(with_unit_axis(reduced(kind, x, 0), 0), x.shape());
  }

  static UOp product(UOp a, UOp b) {
    Shape shape = a.shape();
    shape.push_back(b.shape().back());
    return reduced(ReduceKind::Sum, expand(with_unit_axis(a, 0), shape) * expand(with_unit_axis(b, 2), shape),
                   1);
  }

  Graph& graph_;
  size_t seed_ = 1;
};

}  // namespace tenet::bench
