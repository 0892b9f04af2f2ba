#include "backends/simulator/async_copies.h"

#include <algorithm>
#include <utility>

#include "backends/simulator/access.h"
#include "backends/simulator/statement.h"
#include "backends/simulator/traffic.h"

namespace tenet::simulator {
namespace {

constexpr size_t kWordBytes = 4;

class CopyStart {
 public:
  explicit CopyStart(Statement& in) : to_(in.address(0)), from_(in.address(1)) {
    const std::optional<size_t> skips_cache = in.take_one_of({"ca", "cg"});
    size_ = static_cast<int>(number_of(in.operand(2)));
    read_size_ = in.row(in.operand_count() > 3 ? 3 : 2);
    if (!skips_cache || !in.take("shared") || !in.take("global") ||
        (size_ != 16 && (*skips_cache == 1 || (size_ != 4 && size_ != 8))))
      Statement::refuse();
  }

  void operator()(Warp& warp, Mask lanes) const {
    std::vector<Request> loads;
    std::vector<Request> stores;
    for_each_lane(lanes, [&](int lane) {
      warp.lane = lane;
      const Place to = locate(warp, Space::Shared, warp.row(to_.first)[lane] + to_.second);
      Access{true, size_}.check(warp, to);
      stores.push_back({lane, to.address});
      AsyncCopy copy{warp.first_thread + lane, warp.position, to.offset, static_cast<size_t>(size_)};
      if (const auto read = static_cast<uint32_t>(warp.row(read_size_)[lane]); read != 0) {
        if (read != copy.size) fault(Status::LaunchFailed, "a copy of {} bytes reads {}", size_, read);
        const Place from = locate(warp, Space::Global, warp.row(from_.first)[lane] + from_.second);
        Access{false, size_, true}.check(warp, from);
        from.region->read(from.offset, std::span(copy.bytes).first(read));
        loads.push_back({lane, from.address});
      }
      warp.group.copies.start(copy);
    });
    count_global(loads, size_, warp.group.counts);
    count_shared(stores, size_, warp.group.counts);
  }

 private:
  std::pair<Row, int64_t> to_;
  std::pair<Row, int64_t> from_;
  int size_;
  Row read_size_;
};

void wait_for_copies(Warp& warp, int64_t batches_left) {
  for (const AsyncCopy& copy : warp.group.copies.finish(warp.first_thread + warp.lane, batches_left)) {
    const Place place = locate(warp, Space::Shared, kFirstAddress + copy.offset);
    Access{true, static_cast<int>(copy.size)}.check(warp, place);
    place.region->write(place.offset, std::span(copy.bytes).first(copy.size));
  }
}

}  // namespace

AsyncCopies::Queue& AsyncCopies::queue_of(int thread) {
  if (std::cmp_greater_equal(thread, queues_.size())) queues_.resize(thread + 1);
  return queues_[thread];
}

void AsyncCopies::mark(const AsyncCopy& copy, const AsyncCopy* owner) {
  owners_.resize(std::max(owners_.size(), (copy.offset + copy.size) / kWordBytes));
  std::ranges::fill(std::span(owners_).subspan(copy.offset / kWordBytes, copy.size / kWordBytes), owner);
}

void AsyncCopies::start(AsyncCopy copy) {
  Queue& queue = queue_of(copy.thread);
  copy.batch = queue.commits;
  mark(copy, &queue.copies.emplace_back(copy));
}

std::vector<AsyncCopy> AsyncCopies::finish(int thread, int64_t batches_left) {
  Queue& queue = queue_of(thread);
  std::vector<AsyncCopy> done;
  for (; !queue.copies.empty() && queue.copies.front().batch < queue.commits - batches_left;
       queue.copies.pop_front())
    mark(done.emplace_back(queue.copies.front()), nullptr);
  return done;
}

const AsyncCopy* AsyncCopies::heading_for(size_t offset, size_t count) const {
  for (size_t word = offset / kWordBytes; word < owners_.size() && word * kWordBytes < offset + count;
       ++word) {
    if (owners_[word] != nullptr) return owners_[word];
  }
  return nullptr;
}

Step decode_async_copy(Statement& statement) {
  if (statement.opcode() != "cp" || !statement.take("async")) return {};
  if (statement.take("commit_group")) {
    return [](Warp& warp, Mask lanes) {
      for_each_lane(lanes, [&](int lane) { warp.group.copies.commit(warp.first_thread + lane); });
    };
  }
  if (!statement.take("wait_group")) return CopyStart(statement);
  return [batches_left = static_cast<int64_t>(number_of(statement.operand(0)))](Warp& warp, Mask lanes) {
    for_each_lane(lanes, [&](int lane) {
      warp.lane = lane;
      wait_for_copies(warp, batches_left);
    });
  };
}

}  // namespace tenet::simulator
