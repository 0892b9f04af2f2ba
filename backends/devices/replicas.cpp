#include "backends/devices/replicas.h"

#include <algorithm>
#include <set>

#include "backends/runtime/memory.h"
#include "ir/core/traverse.h"
#include "ir/text/text.h"

namespace tenet {
namespace {

using Part = std::optional<ShrinkArg>;

uint64_t hash_of_bytes(const Array& array) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(array.data()), array.byte_count()});
}

uint64_t hash_of_part(const Array& whole, const Part& box) {
  if (!box) return hash_of_bytes(whole);
  Array part(whole.dtype(), box->size);
  copy_box(whole, box->start, part);
  return hash_of_bytes(part);
}

Part intersection(const Part& a, const Part& b) {
  if (!a || !b) return a ? a : b;
  ShrinkArg both;
  for (size_t axis = 0; axis < a->start.size(); ++axis) {
    const int64_t start = both.start.emplace_back(std::max(a->start[axis], b->start[axis]));
    const int64_t end = std::min(a->start[axis] + a->size[axis], b->start[axis] + b->size[axis]);
    both.size.push_back(std::max<int64_t>(end - start, 0));
  }
  return both;
}

}  // namespace

Replicas::Replicas(UOp sink, const UOps& params, const devices::Plan& plan,
                   std::shared_ptr<Transport> transport)
    : transport_(std::move(transport)),
      program_hash_(std::hash<std::string>()(print_program(sink, {.longest_data = 0}))) {
  for (const UOp data : find_all(sink, Op::Data))
    constants_hash_ = hash_combine(constants_hash_, hash_of_bytes(data.arg_as<Array>()));

  std::vector<std::vector<devices::Plan::Feed>> feeds(params.size());
  for (const devices::Plan::Feed& feed : plan.feeds)
    feeds[std::ranges::find(params, feed.param()) - params.begin()].push_back(feed);
  for (size_t param = 0; param < params.size(); ++param) {
    std::vector<std::pair<Part, std::set<int64_t>>> parts;
    for (const devices::Plan::Feed& feed : feeds[param]) {
      for (const devices::Plan::Feed& other : feeds[param]) {
        const int64_t device = plan.values[feed.value].device;
        if (device == plan.values[other.value].device) continue;
        const Part box = intersection(feed.box(), other.box());
        if (box && element_count(box->size) == 0) continue;
        const auto known = std::ranges::find_if(parts, [&](const auto& part) { return part.first == box; });
        (known != parts.end() ? *known : parts.emplace_back(box, std::set<int64_t>())).second.insert(device);
      }
    }
    for (const auto& [box, readers] : parts)
      shared_.push_back(
          {param, params[param].arg_as<ParamArg>().name, box, {readers.begin(), readers.end()}});
  }
}

uint64_t Replicas::check(std::span<const Array* const> values, std::span<const int64_t> sizes) const {
  uint64_t occasion = program_hash_;
  for (const int64_t size : sizes) occasion = hash_combine(occasion, size);

  // Each process gets the hashes of all, so that all come to the same verdict.
  const size_t first_shared = 2;
  const int rank = transport_->rank();
  std::vector hashes(transport_->size(), std::vector<uint64_t>(first_shared + shared_.size()));
  hashes[rank][0] = occasion;
  hashes[rank][1] = constants_hash_;
  for (size_t i = 0; i < shared_.size(); ++i) {
    if (std::ranges::binary_search(shared_[i].readers, rank))
      hashes[rank][first_shared + i] = hash_of_part(*values[shared_[i].param], shared_[i].box);
  }
  std::vector<Transport::Message> sends;
  std::vector<Transport::Message> receives;
  for (int peer = 0; peer < transport_->size(); ++peer) {
    if (peer == rank) continue;
    sends.push_back({peer, std::as_writable_bytes(std::span(hashes[rank]))});
    receives.push_back({peer, std::as_writable_bytes(std::span(hashes[peer]))});
  }
  transport_->exchange(occasion, sends, receives);

  for (size_t peer = 1; peer < hashes.size(); ++peer) {
    if (hashes[peer][0] != hashes[0][0])
      fail("ranks 0 and {} are not running the same program at the same sizes", peer);
    if (hashes[peer][1] != hashes[0][1])
      fail("ranks 0 and {} hold different constants; data that differs by rank must be a sharded input",
           peer);
  }
  for (size_t i = 0; i < shared_.size(); ++i) {
    const Ints& readers = shared_[i].readers;
    for (const int64_t reader : readers) {
      if (hashes[reader][first_shared + i] != hashes[readers[0]][first_shared + i])
        fail("ranks {} and {} both read `{}`, but hold different values in it", readers[0], reader,
             shared_[i].name);
    }
  }
  return occasion;
}

}  // namespace tenet
