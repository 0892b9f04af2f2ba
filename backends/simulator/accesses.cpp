// `ld` and `st`, and all that can go wrong with them.

#include <cstring>

#include "backends/simulator/statement.h"
#include "backends/simulator/traffic.h"
#include "backends/simulator/warp.h"

namespace tenet::simulator {
namespace {

static_assert(std::endian::native == std::endian::little, "registers are copied to memory as they are");

constexpr int kMostBytes = 16;

std::string_view name_of(Space space) {
  constexpr std::array<std::string_view, 5> kNames = {"generic", "global", "shared", "local", "parameter"};
  return kNames[static_cast<size_t>(space)];
}

struct Place {
  Space space;
  Region* region;  ///< it may be null
  uint64_t address;
  uint64_t offset;
};

class Access {
 public:
  explicit Access(Statement& in) : stores_(in.opcode() == "st") {
    const std::optional<size_t> space = in.take_one_of({"global", "shared", "local", "param"});
    space_ = space ? static_cast<Space>(*space + 1) : Space::Generic;
    is_read_only_ = !stores_ && in.take("nc");
    const size_t count = size_t{1} << (in.take_one_of({"v2", "v4"}).value_or(-1) + 1);
    type_ = in.take_type();
    values_ = in.rows(stores_ ? 1 : 0);
    std::tie(base_, displacement_) = in.address(stores_ ? 0 : 1);
    bytes_ = static_cast<int>(count) * type_.bytes();
    if (values_.size() != count || bytes_ == 0 || bytes_ > kMostBytes || type_.is_pair ||
        (stores_ && space_ == Space::Parameter))
      Statement::refuse();
    // A compiler may widen a load over bytes that it does not use, and that need not exist.
    const auto is_used = [&](int byte) { return stores_ || (in.used_bytes() >> byte & 1) != 0; };
    for (int byte = 0; byte < bytes_; ++byte) {
      if (is_used(byte)) pieces_.emplace_back(byte, 1);
    }
    if (std::ssize(pieces_) == bytes_) pieces_ = {{0, bytes_}};
  }

  void operator()(Warp& warp, Mask lanes) const {
    std::array<Request, kWarpLanes> requests;
    size_t count = 0;
    Space space = space_;
    for_each_lane(lanes, [&](int lane) {
      warp.lane = lane;
      const Place place = locate(warp, warp.row(base_)[lane] + displacement_);
      check(warp, place);
      transfer(warp, place);
      requests[count++] = {lane, place.address};
      space = place.space;
    });
    if (space == Space::Global) count_global({requests.data(), count}, bytes_, warp.group.counts);
    if (space == Space::Shared) count_shared({requests.data(), count}, bytes_, warp.group.counts);
  }

 private:
  Place locate(Warp& warp, uint64_t address) const {
    Space space = space_;
    if (space == Space::Generic) {
      const auto is_within = [&](Space other) { return address >> 32 == window_of(other) >> 32; };
      space = is_within(Space::Shared)  ? Space::Shared
              : is_within(Space::Local) ? Space::Local
                                        : Space::Global;
    }
    Group& group = warp.group;
    if (space == Space::Global) {
      const auto [start, region] = group.global.nearest(address);
      return {space, region, address, address - start};
    }
    address = static_cast<uint32_t>(address);
    Region& region = space == Space::Shared  ? group.shared
                     : space == Space::Local ? group.locals[warp.first_thread + warp.lane]
                                             : group.parameters;
    return {space, &region, address, address - kFirstAddress};
  }

  std::string describe(const Place& place) const {
    const std::string what =
        fmt::format("{} of {} byte{}", stores_ ? "store" : "load", bytes_, bytes_ == 1 ? "" : "s");
    if (place.region == nullptr)
      return fmt::format("{} at {:#x}, which is near no allocation", what, place.address);
    return fmt::format("{} at offset {} of {} bytes of {} memory", what, static_cast<int64_t>(place.offset),
                       place.region->size(), name_of(place.space));
  }

  void check(Warp& warp, const Place& place) const {
    for (const auto& [start, count] : pieces_) {
      const uint64_t offset = place.offset + start;
      if (place.region == nullptr || !place.region->holds(offset, count))
        fault(Status::IllegalAddress, "out-of-bounds {}", describe(place));
      if ((place.address & (bytes_ - 1)) != 0)
        fault(Status::MisalignedAddress, "misaligned {}", describe(place));
      if (place.space == Space::Global || place.space == Space::Shared)
        check_races(warp, place, offset, count);
      if (stores_ || warp.group.allows_unwritten_reads || warp.group.early_load ||
          place.region->is_written(offset, count))
        continue;
      const std::string message = "uninitialised " + describe(place);
      if (place.space != Space::Shared) throw Fault(Status::LaunchFailed, message);
      warp.group.early_load = {message, warp.position, warp.first_thread + warp.lane};
    }
  }

  void check_races(Warp& warp, const Place& place, size_t offset, size_t count) const {
    const Group& group = warp.group;
    const uint32_t thread = is_read_only_ ? Touch::kReadOnlyCache : warp.first_thread + warp.lane;
    const Touch touch{group.interval, thread, static_cast<uint32_t>(warp.position)};
    const std::optional<Conflict> conflict =
        place.region->note(offset, count, stores_, touch, group.first_interval);
    if (!conflict) return;
    const Touch other = conflict->touch;
    const std::string who = other.thread == Touch::kReadOnlyCache   ? "the read-only cache"
                            : other.interval < group.first_interval ? "another group"
                            : other.thread == Touch::kSeveralThreads
                                ? "another thread"
                                : fmt::format("thread {}", uint32_t{other.thread});
    const Instruction& instruction = group.function.instructions[other.instruction];
    fault(Status::LaunchFailed, "race: no barrier orders a {} after the {} by {} (line {}: {})",
          describe(place), conflict->stored ? "store" : "load", who, instruction.line, instruction.text);
  }

  void transfer(Warp& warp, const Place& place) const {
    std::array<std::byte, kMostBytes> buffer;
    const std::span bytes = std::span(buffer).first(bytes_);
    const size_t each = type_.bytes();
    buffer.fill(static_cast<std::byte>(kHostile));
    for (const auto& [start, count] : pieces_) {
      if (!stores_) place.region->read(place.offset + start, bytes.subspan(start, count));
    }
    for (size_t i = 0; i < values_.size(); ++i) {
      Bits& value = warp.row(values_[i])[warp.lane];
      if (stores_) {
        std::memcpy(&bytes[i * each], &value, each);
      } else {
        std::memcpy(&value, &bytes[i * each], each);
        value = type_.extended(value);
      }
    }
    if (stores_) place.region->write(place.offset, bytes);
  }

  bool stores_;
  bool is_read_only_;
  Space space_;
  Type type_;
  int bytes_;
  std::vector<std::pair<size_t, size_t>> pieces_;  ///< the start and size of each part that is used
  std::vector<Row> values_;
  Row base_;
  int64_t displacement_;
};

}  // namespace

Step decode_access(Statement& statement) {
  if (statement.opcode() != "ld" && statement.opcode() != "st") return {};
  return Access(statement);
}

}  // namespace tenet::simulator
