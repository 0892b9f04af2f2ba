#!/usr/bin/env python3
"""The `cvc5` command, as far as `tenet prove --recheck` uses it. cvc5's wheel has the library alone."""

import sys

import cvc5

*flags, path = sys.argv[1:]
manager = cvc5.TermManager()
solver = cvc5.Solver(manager)
solver.setOption("incremental", "false")
for flag in flags:
    name, _, value = flag.removeprefix("--").partition("=")
    solver.setOption(name, value or "true")
parser = cvc5.InputParser(solver)
parser.setFileInput(cvc5.InputLanguage.SMT_LIB_2_6, path)
try:
    while not (command := parser.nextCommand()).isNull():
        print(command.invoke(solver, parser.getSymbolManager()), end="")
except RuntimeError as error:
    sys.exit(f'(error "Parse Error: {error}")')
