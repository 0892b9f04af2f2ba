#include "api/viewer/graphviz/plugin.h"

#include <gvc.h>

#include <array>
#include <cstdlib>
#include <memory>

extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library, gvplugin_core_LTX_library;

namespace {

/// Beyond this many nodes, the searches for fewer crossings and straighter edges are cut short.
constexpr int kLargeGraph = 150;

void set_attribute(Agraph_t* graph, std::string name, const char* value) {
  agsafeset(graph, name.data(), value, "");
}

bool render(GVC_t* context, Agraph_t* graph, std::string& svg) {
  if (agnnodes(graph) > kLargeGraph) {
    set_attribute(graph, "nslimit", "2");
    set_attribute(graph, "mclimit", "0.3");
  }
  if (gvLayout(context, graph, "dot") != 0) return false;
  char* bytes = nullptr;
  size_t size = 0;
  const bool is_drawn = gvRenderData(context, graph, "svg", &bytes, &size) == 0;
  if (is_drawn) svg.assign(bytes, size);
  gvFreeRenderData(bytes);
  gvFreeLayout(context, graph);
  return is_drawn;
}

}  // namespace

bool tenet_draw_graph(const std::string& dot, std::string& result) {
  // Named here, so that Graphviz looks for no plugins or fonts on the machine.
  const std::array<lt_symlist_t, 3> plugins = {
      {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library},
       {"gvplugin_core_LTX_library", &gvplugin_core_LTX_library},
       {}}};
  agseterr(AGMAX);
  const std::unique_ptr<GVC_t, int (*)(GVC_t*)> context(gvContextPlugins(plugins.data(), 0), gvFreeContext);
  const std::unique_ptr<Agraph_t, int (*)(Agraph_t*)> graph(agmemread(dot.c_str()), agclose);
  if (graph && render(context.get(), graph.get(), result)) return true;
  const std::unique_ptr<char, void (*)(void*)> complaint(aglasterr(), std::free);
  result = complaint ? complaint.get() : "it gave no reason";
  return false;
}
