#include "verify/prover/second_solver.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "support/process.h"
#include "support/temporary_folder.h"

namespace tenet {

void SecondSolver::review(std::span<const Obligation> obligations, Judgement& judgement) {
  for (const Obligation& obligation : obligations) {
    if (obligation.status != "unsat" || options_.stop.stop_requested()) continue;
    const std::string answer = answer_to(obligation);
    SecondOpinion& opinion = judgement.second_opinion;
    ++(answer == "unsat" ? opinion.confirmed : answer == "sat" ? opinion.disputed : opinion.undecided);
    if (answer.starts_with("(error \"Parse Error"))
      fail<InternalError>("cvc5 cannot read an obligation: {}", answer);
    if (answer != "sat") continue;
    judgement.verdict = Verdict::Unknown;
    judgement.reason =
        fmt::format("the solvers disagree: cvc5 finds {}\n--smt-lib writes the query", obligation.subject);
  }
}

std::string SecondSolver::answer_to(const Obligation& obligation) {
  constexpr double kShare = 1.0 / 20;
  const Digest key = digest_of({obligation.script});
  if (const std::scoped_lock lock(mutex_); answers_.contains(key)) return answers_[key];
  const TemporaryFolder folder;
  const std::string path = folder.path() / "obligation.smt2";
  write_file(path, "(set-logic ALL)\n" + obligation.script);
  const auto milliseconds = static_cast<int64_t>(std::clamp(options_.timeout * kShare * 1000, 1.0, 1e9));
  // Without `--fp-exp` it takes no float type but f32 and f64.
  const std::vector<std::string> command = {options_.second_solver, "--fp-exp",
                                            fmt::format("--tlimit-per={}", milliseconds), path};
  const std::vector<std::string> lines = absl::StrSplit(run_program(command).output, '\n');
  const auto answer = std::ranges::find_if(lines, [](const std::string& line) {
    return line == "sat" || line == "unsat" || line.starts_with("(error");
  });
  const std::scoped_lock lock(mutex_);
  return answers_[key] = answer == lines.end() ? "unknown" : *answer;
}

}  // namespace tenet
