// `ld`, `st` and `ldmatrix`.

#include <cstring>
#include <utility>

#include "backends/simulator/access.h"
#include "backends/simulator/statement.h"
#include "backends/simulator/traffic.h"

namespace tenet::simulator {
namespace {

static_assert(std::endian::native == std::endian::little, "registers are copied to memory as they are");

constexpr int kMostBytes = 16;

class LoadOrStore {
 public:
  explicit LoadOrStore(Statement& in) : stores_(in.opcode() == "st") {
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
    const auto is_used = [&](int byte) { return stores_ || (in.used_bytes().mask >> byte & 1) != 0; };
    for (int byte = 0; byte < bytes_; ++byte) {
      if (is_used(byte)) pieces_.emplace_back(byte, 1);
    }
    if (std::ssize(pieces_) == bytes_) pieces_ = {{0, bytes_}};
    reads_gaps_ = !stores_ && !in.used_bytes().is_promise;
  }

  void operator()(Warp& warp, Mask lanes) const {
    std::array<Request, kWarpLanes> requests;
    size_t count = 0;
    Space space = space_;
    for_each_lane(lanes, [&](int lane) {
      warp.lane = lane;
      const Place place = locate(warp, space_, warp.row(base_)[lane] + displacement_);
      for (const auto& [start, size] : pieces_)
        Access{stores_, bytes_, is_read_only_}.check(warp, place, start, size);
      transfer(warp, place);
      requests[count++] = {lane, place.address};
      space = place.space;
    });
    if (space == Space::Global) count_global({requests.data(), count}, bytes_, warp.group.counts);
    if (space == Space::Shared) count_shared({requests.data(), count}, bytes_, warp.group.counts);
  }

 private:
  void transfer(Warp& warp, const Place& place) const {
    std::array<std::byte, kMostBytes> buffer;
    const std::span bytes = std::span(buffer).first(bytes_);
    const size_t each = type_.bytes();
    buffer.fill(static_cast<std::byte>(kHostile));
    for (const auto& [start, count] : pieces_) {
      if (!stores_) place.region->read(place.offset + start, bytes.subspan(start, count));
    }
    for (size_t byte = 0; reads_gaps_ && byte < bytes.size(); ++byte) {
      if (place.region->holds(place.offset + byte, 1))
        place.region->read(place.offset + byte, bytes.subspan(byte, 1));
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
  bool reads_gaps_;
  Space space_;
  Type type_;
  int bytes_;
  std::vector<std::pair<size_t, size_t>> pieces_;  ///< the start and size of each part that is used
  std::vector<Row> values_;
  Row base_;
  int64_t displacement_;
};

/// Each 8 lanes name the rows of one matrix of 8 by 8 halves, and every lane gets a pair from each matrix.
class MatrixLoad {
 public:
  explicit MatrixLoad(Statement& in) : transposes_(in.take("trans")), results_(in.rows(0)) {
    for (const std::string_view modifier : {"sync", "aligned", "m8n8", "shared", "b16"}) {
      if (!in.take(modifier)) Statement::refuse();
    }
    const std::optional<size_t> count = in.take_one_of({"x1", "x2", "x4"});
    if (!count || results_.size() != size_t{1} << *count) Statement::refuse();
    std::tie(base_, displacement_) = in.address(1);
  }

  void operator()(Warp& warp, Mask /*all*/) const {
    std::array<std::array<uint16_t, kSide>, kWarpLanes> rows;
    std::array<Request, kWarpLanes> requests;
    const size_t count = results_.size() * kSide;
    for (warp.lane = 0; std::cmp_less(warp.lane, count); ++warp.lane) {
      const Place place = locate(warp, Space::Shared, warp.row(base_)[warp.lane] + displacement_);
      Access{false, kMostBytes}.check(warp, place);
      place.region->read(place.offset, std::as_writable_bytes(std::span(rows[warp.lane])));
      requests[warp.lane] = {warp.lane, place.address};
    }
    count_shared({requests.data(), count}, kMostBytes, warp.group.counts);
    for (size_t matrix = 0; matrix < results_.size(); ++matrix) {
      const auto at = [&](size_t line, size_t place) -> Bits {
        return transposes_ ? rows[matrix * kSide + place][line] : rows[matrix * kSide + line][place];
      };
      for (size_t lane = 0; lane < kWarpLanes; ++lane)
        warp.row(results_[matrix])[lane] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
    }
  }

 private:
  static constexpr size_t kSide = 8;

  bool transposes_;
  std::vector<Row> results_;
  Row base_;
  int64_t displacement_;
};

}  // namespace

Step decode_matrix_load(Statement& statement) { return MatrixLoad(statement); }

Step decode_access(Statement& statement) {
  if (statement.opcode() != "ld" && statement.opcode() != "st") return {};
  return LoadOrStore(statement);
}

}  // namespace tenet::simulator
