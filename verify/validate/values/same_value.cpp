#include "verify/validate/values/same_value.h"

#include <algorithm>

#include "verify/validate/values/decide.h"

namespace tenet {

ValueRuling same_value(const ValueClaim& claim) {
  const auto is_empty = [](UOp range) { return range.extent() == 0; };
  if (std::ranges::any_of(claim.left.free_ranges(), is_empty) ||
      std::ranges::any_of(claim.right.free_ranges(), is_empty))
    return {};
  values::Reader reader;
  const auto state = [&] {
    const int left = reader.add_frame({&claim.left_definitions});
    values::Goal goal{reader.read(claim.left, left), reader.read(claim.right, 0), reader.terms().truth(true)};
    for (const UOp assumption : claim.assumptions)
      goal.given = reader.terms().both(goal.given, reader.read(assumption, left));
    return goal;
  };
  return values::decide(reader, state, claim.licences, claim.scripts);
}

}  // namespace tenet
