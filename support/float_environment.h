#pragma once

#include <cfenv>

namespace tenet {

/// While one lives, its thread computes as docs/semantics.md says: it rounds to nearest even, keeps
/// subnormals and never traps. The thread then gets back the modes and the flags that it had. A thread or a
/// process that is started meanwhile inherits the default; a thread of a pool, which the host may share,
/// needs its own.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&outer_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&outer_); }

 private:
  std::fenv_t outer_{};
};

}  // namespace tenet
