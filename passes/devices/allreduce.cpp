#include "passes/devices/allreduce.h"

#include "ir/core/build.h"

namespace tenet {

std::string_view format_as(Allreduce choice) {
  return choice == Allreduce::Direct ? "direct" : choice == Allreduce::Ring ? "ring" : "auto";
}

Allreduce allreduce_named(std::string_view name) {
  for (const Allreduce choice : {Allreduce::Automatic, Allreduce::Direct, Allreduce::Ring}) {
    if (format_as(choice) == name) return choice;
  }
  fail("there is no allreduce {:?}; there are auto, direct and ring", name);
}

}  // namespace tenet

namespace tenet::devices {
namespace {

/// Below this, the ring's many rounds cost more than the bytes that it saves.
constexpr int64_t kLeastRingBytes = 1 << 20;

}  // namespace

UOp copied_to(int64_t device, UOp value) { return value.graph().make(Op::Copy, {value}, Ints{device}); }

bool takes_ring(const Spread& partials, Allreduce choice) {
  const UOp value = partials.parts[0].value;
  if (value.is_symbolic() || choice == Allreduce::Direct) return false;
  return choice == Allreduce::Ring ||
         (partials.parts.size() > 2 &&
          element_count(value.shape()) * byte_size(value.dtype()) >= kLeastRingBytes);
}

Spread direct_allreduce(Op op, const Spread& partials) {
  Spread merged = whole_on(devices_of(partials));
  for (Part& own : merged.parts) {
    for (const Part& other : partials.parts) {
      const UOp term = other.device == own.device ? other.value : copied_to(own.device, other.value);
      own.value = own.value ? binary(op, own.value, term) : term;
    }
  }
  return merged;
}

std::vector<Spread> ring_allreduce(Op op, const Spread& partials) {
  const std::vector<Part>& ring = partials.parts;
  const int64_t length = element_count(ring[0].value.shape());
  const Spread runs = even_spread(devices_of(partials), 0, length);
  std::vector<Spread> held(ring.size(), runs);
  for (size_t run = 0; run < runs.parts.size(); ++run) {
    UOp value;
    for (size_t hop = 1; hop < 2 * ring.size(); ++hop) {
      const size_t stop = (run + hop) % ring.size();
      if (value) value = copied_to(ring[stop].device, value);
      if (hop <= ring.size()) {
        const UOp own =
            slab(reshape(ring[stop].value, {length}), 0, runs.parts[run].start, runs.parts[run].size);
        value = value ? binary(op, value, own) : own;
      }
      held[stop].parts[run].device = ring[stop].device;
      held[stop].parts[run].value = value;
    }
  }
  return held;
}

}  // namespace tenet::devices
