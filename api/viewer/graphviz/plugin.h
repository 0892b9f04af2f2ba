#pragma once

#include <string>

/// What libtenet_graphviz exports. Lays out a graph in the dot language. Gives true and the SVG in `result`,
/// or false and the complaint. One thread at a time.
extern "C" bool tenet_draw_graph(const std::string& dot, std::string& result);
