// Instructions in which the lanes of a warp read each other's registers.

#include <cmath>

#include "backends/simulator/statement.h"
#include "backends/simulator/warp.h"

namespace tenet::simulator {
namespace {

enum class Pattern : uint8_t { Up, Down, Butterfly, Index };

/// `bounds` holds the last lane of a segment and, a byte higher, the bits that name the segment.
std::optional<int> source_lane(Pattern pattern, int lane, Bits distance, Bits bounds) {
  const int amount = static_cast<int>(distance & 31);
  const int segment = static_cast<int>(bounds >> 8 & 31);
  const int limit = (lane & segment) | (static_cast<int>(bounds & 31) & ~segment);
  const int source = pattern == Pattern::Up          ? lane - amount
                     : pattern == Pattern::Down      ? lane + amount
                     : pattern == Pattern::Butterfly ? lane ^ amount
                                                     : (lane & segment) | (amount & ~segment);
  return (pattern == Pattern::Up ? source >= limit : source <= limit) ? std::optional(source) : std::nullopt;
}

Step shuffle(Statement& in, Instruction& instruction) {
  const std::optional<size_t> pattern = in.take_one_of({"up", "down", "bfly", "idx"});
  if (!pattern || !in.take("sync") || !in.take("b32")) Statement::refuse();
  instruction.members = in.row(4);
  return [=, results = in.rows(0), value = in.row(1), distance = in.row(2), bounds = in.row(3)](Warp& warp,
                                                                                                Mask lanes) {
    std::array<Bits, kWarpLanes> offered;
    offered.fill(kHostile);
    for_each_lane(lanes, [&](int lane) { offered[lane] = warp.row(value)[lane]; });
    for_each_lane(lanes, [&](int lane) {
      const std::optional<int> source =
          source_lane(static_cast<Pattern>(*pattern), lane, warp.row(distance)[lane], warp.row(bounds)[lane]);
      warp.row(results[0])[lane] = offered[source.value_or(lane)];
      if (results.size() > 1) warp.row(results[1])[lane] = source ? 1 : 0;
    });
  };
}

/// D = A B + C, where A is 16 by 16 and B is 16 by 8.
class MatrixProduct {
 public:
  explicit MatrixProduct(Statement& in) : d_(in.rows(0)), a_(in.rows(1)), b_(in.rows(2)), c_(in.rows(3)) {
    for (const std::string_view modifier : {"sync", "aligned", "m16n8k16", "row", "col", "f32", "f32"}) {
      if (!in.take(modifier)) Statement::refuse();
    }
    factor_ = in.take_type();
    if (in.take_type().kind != factor_.kind || !factor_.is_float() || factor_.bytes() != 2 ||
        d_.size() != 4 || a_.size() != 4 || b_.size() != 2 || c_.size() != 4)
      Statement::refuse();
  }

  void operator()(Warp& warp, Mask /*all*/) const {
    std::array<std::array<double, kDepth>, 16> rows;
    std::array<std::array<double, kDepth>, 8> columns;
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      const auto half = [&](const std::vector<Row>& pairs, int i) {
        return factor_.decode(warp.row(pairs[i / 2])[lane] >> (i % 2 * 16));
      };
      const int first = lane % 4 * 2;
      for (int i = 0; i < 8; ++i) rows[lane / 4 + i / 2 % 2 * 8][first + i % 2 + i / 4 * 8] = half(a_, i);
      for (int i = 0; i < 4; ++i) columns[lane / 4][first + i % 2 + i / 2 * 8] = half(b_, i);
    }
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      std::array<Bits, 4> sums;
      for (int i = 0; i < 4; ++i)
        sums[i] = dot(rows[lane / 4 + i / 2 * 8], columns[lane % 4 * 2 + i % 2], warp.row(c_[i])[lane]);
      for (int i = 0; i < 4; ++i) warp.row(d_[i])[lane] = sums[i];
    }
  }

 private:
  static constexpr int kDepth = 16;
  static constexpr Type kSingle{Type::Kind::Float, 32};

  /// PTX leaves the order and the rounding open. This goes backwards, and truncates.
  static Bits dot(std::span<const double> row, std::span<const double> column, Bits addend) {
    double sum = -0.0;
    for (int k = kDepth; k-- > 0;) sum += row[k] * column[k];
    sum += kSingle.decode(addend);
    const Bits nearest = kSingle.encode(sum);
    const double rounded = kSingle.decode(nearest);
    return std::isfinite(rounded) && std::fabs(rounded) > std::fabs(sum) ? nearest - 1 : nearest;
  }

  std::vector<Row> d_, a_, b_, c_;
  Type factor_;
};

}  // namespace

Step decode_collective(Statement& statement, Instruction& instruction) {
  if (statement.opcode() == "shfl") return shuffle(statement, instruction);
  if (statement.opcode() != "mma" && statement.opcode() != "ldmatrix") return {};
  instruction.members = statement.constant(~Mask{0});
  return statement.opcode() == "mma" ? MatrixProduct(statement) : decode_matrix_load(statement);
}

}  // namespace tenet::simulator
