// Instructions that move bits between registers, and leave them as they are.

#include "backends/simulator/statement.h"
#include "backends/simulator/warp.h"

namespace tenet::simulator {
namespace {

/// Either side may be a list of parts, the lowest first.
Step move(Statement& in) {
  const int width = in.take_type().width;
  const std::vector<Row> results = in.rows(0);
  const std::vector<Row> sources = in.rows(1);
  if (results.size() == 1 && sources.size() == 1) return lanewise(results[0], std::identity(), sources[0]);
  const Type part{Type::Kind::Untyped, width / static_cast<int>(results.size() * sources.size())};
  if (part.width < 8 || (results.size() > 1 && sources.size() > 1)) Statement::refuse();
  return [=](Warp& warp, Mask lanes) {
    for_each_lane(lanes, [&](int lane) {
      Bits whole = warp.row(sources.back())[lane];
      for (size_t i = sources.size() - 1; i-- > 0;)
        whole = whole << part.width | part.as_unsigned(warp.row(sources[i])[lane]);
      for (size_t i = 0; i < results.size(); ++i) warp.row(results[i])[lane] = whole >> (i * part.width);
    });
  };
}

Step convert_address(Statement& in) {
  const std::optional<size_t> space = in.take_one_of({"global", "shared", "local"});
  if (!space || in.take_type().width != 64) Statement::refuse();
  const uint64_t window = window_of(static_cast<Space>(*space + 1));
  const uint64_t change = in.take("to") ? -window : window;
  return lanewise(in.row(0), [=](Bits address) { return address + change; }, in.row(1));
}

}  // namespace

Step decode_movement(Statement& statement) {
  if (statement.opcode() == "mov") return move(statement);
  if (statement.opcode() == "cvta") return convert_address(statement);
  if (statement.opcode() != "selp") return {};
  statement.take_type();
  const auto select = [](Bits a, Bits b, Bits condition) { return (condition & 1) != 0 ? a : b; };
  return lanewise(statement.row(0), select, statement.row(1), statement.row(2), statement.row(3));
}

}  // namespace tenet::simulator
