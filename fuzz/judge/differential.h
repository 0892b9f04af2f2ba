#pragma once

// One program, compiled and held against the evaluator.

#include <functional>

#include "backends/driver/engine.h"
#include "fuzz/judge/element_counts.h"
#include "fuzz/judge/error_bounds.h"

namespace tenet::fuzz {

/// What is being tested. Tests pass compilers with planted faults.
using Compiler = std::function<std::unique_ptr<Executable>(UOp sink, const CompileOptions& options)>;

enum class FaultKind : uint8_t { Mismatch, Error, Crash, Hang };

std::string_view format_as(FaultKind kind);

struct Fault {
  FaultKind kind;
  std::string message;
};

/// Thrown by a Compiler, or by what it made, that knows how it has failed.
class Faulted : public std::runtime_error {
 public:
  explicit Faulted(const Fault& fault) : std::runtime_error(fault.message), kind_(fault.kind) {}
  Fault fault() const { return {kind_, what()}; }

 private:
  FaultKind kind_;
};

/// Thrown likewise by one that does not claim to run the program. That is no fault.
class Declined : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The inputs of each run that a program gets, with the states of the first only. A second run finds code
/// that relies on fresh memory. Symbolic sizes go to their greatest and then their least, which leaves stale
/// values beyond the live ones.
std::vector<Inputs> runs_of(UOp sink, const Inputs& inputs);

/// Says where the compiled program first breaks the standard, which by default is that of its math mode, or
/// what it threw. A MissingError and Declined, which are no faults of the compiler, are passed on. The
/// elements of each run that passes are added to `counts`. `tolerance` is as for Judge.
std::optional<Fault> find_fault(UOp sink, const Inputs& inputs, const CompileOptions& options,
                                const Compiler& compiler = compile,
                                std::optional<Standard> standard = std::nullopt,
                                ElementCounts* counts = nullptr, double tolerance = 0);

}  // namespace tenet::fuzz
