#pragma once

#include <tenet/rules.h>

#include "api/viewer/trace.h"

namespace tenet::viewer {

/// The page of api/viewer/page/, with the trace in it. It has `fields` too, and one proof for each of the
/// trace's rules. It loads nothing from elsewhere.
std::string page_of(Trace trace, std::span<const api::Proof> proofs, cli::Json fields);

}  // namespace tenet::viewer
