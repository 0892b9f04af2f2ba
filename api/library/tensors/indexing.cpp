// NumPy's indexing.

#include "ir/ops/indexing.h"

#include <algorithm>

#include "api/library/tensors/checks.h"
#include "api/library/tensors/promotion.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::api {
namespace {

using Choice = Index::Choice;

template <class T>
bool is(const Choice& choice) {
  return std::holds_alternative<T>(choice);
}

/// For each axis of a mask, the coordinates of its true elements.
Tensors coordinates_of(const Tensor& mask) {
  const Array truths = elements_of(mask);
  std::vector<Ints> columns(truths.shape().size());
  for (int64_t i = 0; i < truths.size(); ++i) {
    if (truths.at(i).bits() == 0) continue;
    for (int64_t axis = std::ssize(columns), rest = i; axis-- > 0; rest /= truths.shape()[axis])
      columns[axis].push_back(rest % truths.shape()[axis]);
  }
  Tensors coordinates;
  for (const Ints& column : columns) coordinates.push_back(tensor(column));
  return coordinates;
}

/// The indices, with exactly one for each axis, apart from new axes, and with no masks.
class Subscript {
 public:
  Subscript(const Tensor& x, const std::vector<Index>& indices) : type_(Access::node(x)->type()) {
    int64_t spare = x.rank();
    int ellipses = 0;
    for (const Index& index : indices) {
      const auto* positions = std::get_if<Tensor>(&index.choice());
      ellipses += is<Ellipsis>(index.choice()) ? 1 : 0;
      if (is<Ellipsis>(index.choice()) || is<NewAxis>(index.choice())) continue;
      spare -= positions != nullptr && positions->dtype() == DType::Bool ? positions->rank() : 1;
    }
    if (spare < 0) refuse("{} indices are too many for {}", x.rank() - spare, type_);
    if (ellipses > 1) refuse("there can be only one ellipsis among the indices");
    for (const Index& index : indices) add(index.choice(), spare);
    if (ellipses == 0) add(ellipsis, spare);
  }

  const Tensors& tensors() const { return tensors_; }

  /// `result`, which is an error if one of `tensors` reaches beyond its axis of `x`.
  Tensor in_range(Tensor result, const Tensor& x) const {
    for (size_t i = 0; i < tensors_.size(); ++i)
      result = requiring_positions(result, tensors_[i], x, tensor_axes_[i]);
    return result;
  }

  /// `positions` are those of `tensors`.
  UOp of(UOp x, std::span<const UOp> positions) const {
    Ints chosen;
    int64_t axis = 0;
    for (const Choice& choice : choices_) {
      if (const auto* slice = std::get_if<Slice>(&choice)) {
        x = sliced(x, axis++, *slice);
      } else if (is<NewAxis>(choice)) {
        x = ops::unsqueeze(x, {axis++});
      } else if (const auto* position = std::get_if<Size>(&choice)) {
        x = ops::pick(x, axis, checked(x, axis, Access::size(*position)));
      } else if (is<Tensor>(choice)) {
        chosen.push_back(axis++);
      }
    }
    return chosen.empty() ? x : picked(x, chosen, positions);
  }

 private:
  void add(const Choice& choice, int64_t spare) {
    const auto* positions = std::get_if<Tensor>(&choice);
    if (is<Ellipsis>(choice)) {
      choices_.insert(choices_.end(), spare, Slice());
      axes_ += spare;
    } else if (positions != nullptr && positions->dtype() == DType::Bool) {
      const Sizes all = type_.all_sizes();
      if (positions->rank() == 0 ||
          !std::ranges::equal(inner(positions->shape()), std::span(all).subspan(axes_, positions->rank())))
        refuse("a mask of shape {} does not suit {} at axis {}", to_string(positions->shape()), type_, axes_);
      for (const Tensor& coordinates : coordinates_of(*positions)) add(coordinates, spare);
      return;
    } else if (!is<NewAxis>(choice)) {
      ++axes_;
    }
    if (positions != nullptr) {
      tensors_.push_back(*positions);
      tensor_axes_.push_back(axes_ - 1);
    }
    choices_.push_back(choice);
  }

  static UOp sliced(UOp x, int64_t axis, const Slice& slice) {
    const tenet::Size far = slice.step > 0 ? kMaxElements : -kMaxElements - 1;
    if (!slice.start && !slice.stop && slice.step == 1) return x;
    return ops::slice(x, axis,
                      slice.start      ? Access::size(*slice.start)
                      : slice.step > 0 ? 0
                                       : -1,
                      slice.stop ? Access::size(*slice.stop) : far, slice.step);
  }

  tenet::Size checked(UOp x, int64_t axis, const tenet::Size& position) const {
    const tenet::Size size = ops::size_of(x, axis);
    const bool is_huge = position.greatest() > kMaxElements || position.least() < -kMaxElements;
    tenet::Size place = position.greatest() < 0 && !is_huge ? position + size : position;
    if (is_huge || place.least() < 0 || !never_exceeds(place + 1, size))
      fail("the index {} is out of range for an axis of size {} in {}", position, size, type_);
    return place;
  }

  /// The axes of the positions take the place of those that they index if those are neighbours, counting
  /// numbers among them, and otherwise come first.
  UOp picked(UOp x, const Ints& chosen, std::span<const UOp> positions) const {
    const auto picks = [](const Choice& choice) { return is<Tensor>(choice) || is<Size>(choice); };
    const auto first = std::ranges::find_if(choices_, picks);
    const bool are_neighbours =
        std::none_of(std::find_if_not(first, choices_.end(), picks), choices_.end(), picks);
    const int64_t place = are_neighbours ? chosen[0] : 0;
    Ints order = ops::axis_range(0, ops::rank(x));
    std::erase_if(order, [&](int64_t axis) { return std::ranges::count(chosen, axis) != 0; });
    order.insert(order.begin() + place, chosen.begin(), chosen.end());
    x = ops::transpose(x, order);
    if (chosen.size() == 1) return ops::take(x, positions[0], place);

    Sizes sizes = x.sizes();
    tenet::Size count = 1;
    UOp offsets = x.graph().constant(tenet::DType::I64, 0);
    for (const UOp list : positions) {
      const tenet::Size size = sizes[place];
      const UOp limit = ops::size_as(x.graph(), size, tenet::DType::I64);
      const UOp own = ops::astype(ops::counted_from_front(list, size), tenet::DType::I64);
      offsets = ops::add(offsets * limit, own);
      count = count * size;
      sizes.erase(sizes.begin() + place);
    }
    sizes.insert(sizes.begin() + place, count);
    return ops::take(ops::view(x, sizes), offsets, place);
  }

  TensorType type_;
  std::vector<Choice> choices_;
  Tensors tensors_;
  Ints tensor_axes_;
  int64_t axes_ = 0;
};

}  // namespace

Tensor Tensor::operator[](const Index& index) const { return (*this)[std::vector(1, index)]; }
Tensor Tensor::operator[](std::initializer_list<Index> indices) const {
  return (*this)[std::vector(indices)];
}

Tensor Tensor::operator[](const std::vector<Index>& indices) const {
  const Subscript subscript(*this, indices);
  Tensors operands = subscript.tensors();
  operands.push_back(*this);
  const Tensor result = built(operands, [&](const UOps& nodes) {
    return subscript.of(nodes.back(), std::span(nodes).first(nodes.size() - 1));
  });
  return subscript.in_range(result, *this);
}

Tensor Tensor::with(const std::vector<Index>& indices, const Tensor& values) const {
  const Subscript subscript(*this, indices);
  Tensors operands = {*this, converted(values, dtype())};
  operands.insert(operands.end(), subscript.tensors().begin(), subscript.tensors().end());
  const Tensor result = built(operands, [&](const UOps& nodes) {
    const UOp all = positions_in(nodes[0].graph(), nodes[0].sizes());
    const UOp places = subscript.of(all, std::span(nodes).subspan(2));
    UOp written = nodes[1];
    while (ops::rank(written) > ops::rank(places) && ops::size_of(written, 0) == 1)
      written = ops::squeeze(written, {0});
    if (broadcast_sizes(written.sizes(), places.sizes()) != places.sizes())
      fail("cannot write {} to places of shape {}", type_of(nodes[1]), tenet::to_string(places.sizes()));
    return all.graph().make(Op::Put, {nodes[0], places, broadcast_to_sizes(written, places.sizes())});
  });
  return subscript.in_range(result, *this);
}

}  // namespace tenet::api
