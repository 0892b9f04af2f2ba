#pragma once

// A PTX module, decoded and ready to run.

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "backends/simulator/types.h"

namespace tenet::simulator {

struct Warp;

inline constexpr int kWarpLanes = 32;
/// A bit for each lane.
using Mask = uint32_t;
/// The number of a register. Constants have registers too, so all operands are read alike.
using Row = uint32_t;
/// Does an instruction's work in these lanes. Throws Fault.
using Step = std::function<void(Warp& warp, Mask lanes)>;

enum class Space : uint8_t { Generic, Global, Shared, Local, Parameter };

/// Where the variables of the spaces other than the global one start. No valid address is 0.
inline constexpr uint64_t kFirstAddress = 1024;
/// What an address of that space has added to it to become generic.
constexpr uint64_t window_of(Space space) {
  return space == Space::Generic || space == Space::Global ? 0 : static_cast<uint64_t>(space) << 56;
}

struct Instruction {
  enum class Flow : uint8_t {
    Straight,
    Branch,
    Collective,  ///< it waits for the lanes that `members` holds
    Barrier,
    Exit,
  };

  Flow flow = Flow::Straight;
  Step step;
  std::optional<Row> guard;
  bool runs_if = true;          ///< the value that the guard must have
  std::vector<size_t> targets;  ///< of a Branch
  Row choice = 0;               ///< which of them, if there are several
  Row members = 0;
  int line = 0;
  std::string text;
};

/// The registers that tell a thread where it is. They come first, in this order.
inline constexpr std::array<std::string_view, 13> kSpecialRegisters = {
    "%tid.x",   "%tid.y",   "%tid.z",    "%ntid.x",   "%ntid.y",   "%ntid.z", "%ctaid.x",
    "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid"};

struct Function {
  struct Parameter {
    size_t offset;
    size_t bytes;
  };

  std::string name;
  std::vector<Instruction> instructions;
  std::vector<Bits> registers;  ///< what each holds at first
  std::vector<Parameter> parameters;
  size_t local_bytes = 0;
  size_t shared_bytes = 0;  ///< static; what a launch adds comes after
  int64_t most_threads = 1024;
};

struct Module {
  int architecture = 0;  ///< as in 90
  std::map<std::string, Function> functions;
};

/// Throws Fault, with the line, at anything that the simulator does not know.
Module parse_module(std::string_view text);

}  // namespace tenet::simulator
