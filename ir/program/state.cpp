#include "ir/program/state.h"

#include <algorithm>

#include "ir/core/traverse.h"
#include "ir/core/typing.h"

namespace tenet {
namespace {

Names state_names(UOp sink) {
  Names names;
  for (const UOp param : find_all(sink, Op::Param)) {
    if (is_state(param)) names.push_back(param.arg_as<ParamArg>().name);
  }
  return names;
}

}  // namespace

Inputs without_states(UOp sink, Inputs inputs) {
  for (const std::string& name : state_names(sink)) inputs.erase(name);
  return inputs;
}

Inputs with_next_states(UOp sink, Inputs inputs, std::span<const Array> results) {
  const Names states = state_names(sink);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& name = sink.arg_as<Names>()[i];
    if (std::ranges::count(states, name) != 0) inputs[name] = results[i].clone();
  }
  return inputs;
}

}  // namespace tenet
