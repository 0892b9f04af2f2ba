#include "api/viewer/drawings.h"

#include <array>

#include "support/shared_object.h"

namespace tenet::viewer {

Drawings::Drawings(Texts& texts) : texts_(texts) {
  try {
    const SharedObject library("Tenet's layout library, which is built only where CMake finds Graphviz",
                               std::array{own_library("libtenet_graphviz.so")});
    draw_ = library.function<decltype(tenet_draw_graph)>("tenet_draw_graph");
  } catch (const MissingError& error) {
    fmt::print(stderr, "note: graphs are shown as text: {}\n", error.what());
  }
}

std::optional<TextId> Drawings::svg_of(const std::string& dot) {
  if (draw_ == nullptr) return std::nullopt;
  const auto [entry, is_new] = drawn_.try_emplace(dot);
  if (!is_new) return entry->second;
  std::string result;
  if (draw_(dot, result)) {
    entry->second = texts_.add(result.substr(result.find("<svg")));
  } else {
    fmt::print(stderr, "note: a graph is shown as text, as Graphviz could not draw it: {}\n", result);
  }
  return entry->second;
}

}  // namespace tenet::viewer
