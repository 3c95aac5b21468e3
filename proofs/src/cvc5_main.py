"""Runs the SMT-LIB on standard input. The argument is the directory that holds cvc5."""

import sys

sys.path.insert(0, sys.argv[1])
import cvc5

solver = cvc5.Solver(cvc5.TermManager())
solver.setOption("incremental", "true")
solver.setOption("sat-solver", "cadical")  # Quicker here than the default.
parser = cvc5.InputParser(solver)
parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, sys.stdin.read(), "input")
while not (command := parser.nextCommand()).isNull():
    print(command.invoke(solver, parser.getSymbolManager()), end="")
