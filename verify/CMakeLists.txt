# Earlier versions leave many division rules undecided.
find_package(Z3 5.1 REQUIRED GLOBAL)
find_package(Threads REQUIRED)

tenet_library(verify PUBLIC tenet_passes PRIVATE tenet_support z3::libz3 Threads::Threads)
# A cached proof counts only for the parser, evaluator and prover that made it.
tenet_fingerprint(tenet_verify prover_fingerprint support ir rules verify)
