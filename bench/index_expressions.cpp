#include "bench/index_expressions.h"

#include <random>

#include "ir/core/build.h"

namespace tenet::bench {
namespace {

class Generator {
 public:
  Generator(Graph& graph, uint64_t seed) : graph_(graph), random_(seed) {}

  /// Works from the last view back to the buffer. Every other step is a reshape, as those make the divisions.
  UOp views(int steps) {
    for (int64_t rank = between(2, 4); rank > 0; --rank) {
      shape_.push_back(pick({2, 3, 4, 4, 6, 8, 8, 12, 16, 32}));
      indices_.push_back(variable(fmt::format("i{}", rank), 0, shape_.back() - 1));
    }
    for (int step = 0; step < steps; ++step) {
      const int64_t choice = between(0, 3);
      if (step % 2 == 0) {
        undo_reshape();
      } else if (choice <= 1) {
        undo_permute();
      } else {
        undo_border(choice == 2);
      }
    }
    return gate_ ? where(gate_, flat_index(), graph_.index(-1)) : flat_index();
  }

  /// `depth` levels of division, each over a sum of scaled terms.
  UOp nested(int depth, bool symbolic) {
    if (depth == 0) {
      const int64_t which = between(0, 5);
      return variable(fmt::format("v{}", which), which == 5 ? -20 : 0, Ints{3, 7, 15, 63, 999, 20}[which]);
    }
    const auto number = [&] {
      if (symbolic && between(0, 1) == 0) return variable(fmt::format("n{}", between(0, 1)), 1, 64);
      return graph_.index(pick({2, 2, 3, 4, 4, 5, 6, 8, 8, 12, 16, 24, 32, 64}));
    };
    UOp sum;
    for (int64_t terms = between(1, 3); terms > 0; --terms) {
      UOp term = nested(sum ? static_cast<int>(between(0, depth - 1)) : depth - 1, symbolic);
      if (between(0, 2) != 0) term = term * number();
      if (between(0, 9) == 0) term = term * -1;
      sum = sum ? sum + term : term;
    }
    if (between(0, 2) == 0) sum = sum + between(-10, 40);
    const Op op = between(0, 1) == 0 ? Op::FloorDiv : Op::FloorMod;
    return binary(op, sum, number());
  }

 private:
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }
  int64_t pick(const Ints& choices) { return choices[between(0, std::ssize(choices) - 1)]; }
  UOp variable(std::string name, int64_t least, int64_t most) {
    return graph_.make(Op::Var, {}, VarArg{std::move(name), DType::Index, least, most});
  }

  UOp flat_index() const {
    const Ints strides = row_major_strides(shape_);
    UOp flat;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const UOp term = strides[axis] == 1 ? indices_[axis] : indices_[axis] * strides[axis];
      flat = flat ? flat + term : term;
    }
    return flat;
  }

  void undo_reshape() {
    const UOp flat = flat_index();
    int64_t count = element_count(shape_);
    shape_.assign(between(2, 4), 1);
    for (int64_t prime = 2; count > 1; ++prime) {
      for (; count % prime == 0; count /= prime) shape_[between(0, std::ssize(shape_) - 1)] *= prime;
    }
    std::erase(shape_, 1);
    indices_.clear();
    const Ints strides = row_major_strides(shape_);
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      indices_.push_back(floor_mod(strides[axis] == 1 ? flat : floor_div(flat, strides[axis]), shape_[axis]));
    }
  }

  void undo_permute() {
    for (int64_t axis = std::ssize(shape_) - 1; axis > 0; --axis) {
      const int64_t other = between(0, axis - 1);
      std::swap(shape_[axis], shape_[other]);
      std::swap(indices_[axis], indices_[other]);
    }
  }

  /// Of one axis: a pad, if it is long enough to have been padded, or a shrink.
  void undo_border(bool pads) {
    const int64_t axis = between(0, std::ssize(shape_) - 1);
    const int64_t before = between(1, 2);
    const int64_t border = before + between(0, 2);
    UOp& index = indices_[axis];
    if (!pads || shape_[axis] < border + 2) {
      index = index + before;
      shape_[axis] += border;
      return;
    }
    index = index + -before;
    shape_[axis] -= border;
    const UOp above = binary(Op::Lt, graph_.index(-1), index);
    const UOp inside = above & less(index, shape_[axis]);
    gate_ = gate_ ? gate_ & inside : inside;
  }

  Graph& graph_;
  std::mt19937_64 random_;
  Shape shape_;
  UOps indices_;
  UOp gate_;
};

}  // namespace

UOp index_expression(Graph& graph, const Workload& workload, uint64_t seed) {
  Generator generator(graph, hash_combine(seed, workload.depth));
  return workload.family == Family::Views
             ? generator.views(workload.depth)
             : generator.nested(workload.depth, workload.family == Family::Symbolic);
}

}  // namespace tenet::bench
