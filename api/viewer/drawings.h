#pragma once

#include "api/viewer/graphviz/plugin.h"
#include "api/viewer/trace.h"

namespace tenet::viewer {

/// Graphs as SVG, each laid out once. What keeps Graphviz from drawing is noted on stderr.
class Drawings {
 public:
  explicit Drawings(Texts& texts);

  std::optional<TextId> svg_of(const std::string& dot);

 private:
  Texts& texts_;
  decltype(tenet_draw_graph)* draw_ = nullptr;
  std::unordered_map<std::string, std::optional<TextId>> drawn_;
};

}  // namespace tenet::viewer
