#pragma once

#include "api/viewer/trace.h"
#include "verify/prover.h"

namespace tenet::viewer {

/// The page of api/viewer/page/, with the trace in it. It has `fields` too, and one judgement for each of the
/// trace's rules. It loads nothing from elsewhere.
std::string page_of(Trace trace, std::span<const Judgement> judgements, cli::Json::Object fields);

}  // namespace tenet::viewer
