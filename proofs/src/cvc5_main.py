"""Runs the SMT-LIB on standard input. The argument is the directory that holds cvc5."""

import importlib
import sys


def answer(package_directory: str, script: str) -> None:
    """Prints what cvc5 says to each command of the script."""
    sys.path.insert(0, package_directory)
    # A compiled module with no type hints, which can be found only now.
    cvc5 = importlib.import_module("cvc5")
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("incremental", "true")
    solver.setOption("sat-solver", "cadical")  # Quicker here than the default.
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "input")
    while not (command := parser.nextCommand()).isNull():
        print(command.invoke(solver, parser.getSymbolManager()), end="")


answer(sys.argv[1], sys.stdin.read())
