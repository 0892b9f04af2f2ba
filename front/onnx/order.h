#pragma once

// Some tools write a node before the one that gives its input.

#include <set>

#include "front/onnx/model.h"

namespace tenet::onnx {

/// The names that the outputs and nodes of `body` read, directly or from inside their subgraphs.
std::set<std::string> names_read(const Body& body);

/// Puts each node after those whose outputs it reads. Nodes that are in such an order keep it. Throws
/// InputError, naming the nodes, if they form a cycle.
void sort_nodes(std::vector<Operation>& nodes);

}  // namespace tenet::onnx
