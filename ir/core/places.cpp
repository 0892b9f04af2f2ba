#include "ir/core/places.h"

#include "ir/core/typing.h"

namespace tenet {

bool is_place(UOp node) {
  while (is_movement(node)) node = node[0];
  return is_buffer(node) || node.op() == Op::Index;
}

UOp buffer_beneath(UOp place) {
  while (!is_buffer(place)) place = place[0];
  return place;
}

}  // namespace tenet
