"""Runs cargo-mutants over the audited kernel, and fails if a mutant survives that is not listed.

A mutant meets the judges in order of cost and stops at the first that rejects it. Arguments that
this program does not know go to `cargo mutants`.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "target" / "mutants"
SURVIVORS = ROOT / "proofs" / "survivors.txt"

PROTOCOL = "src/protocol/"
PROOFS = ["--no-default-features"]
# Name, the files that it judges, package, cargo's arguments, the tests' arguments, seconds.
JUDGES = [
    ("walk", PROTOCOL, "proofs", [*PROOFS, "--lib"], [], 30),
    ("proof", PROTOCOL, "proofs", [*PROOFS, "--profile=verify", "--test=symbolic"], ["--ignored"], 300),
    ("edges", "src/", "wakeproof", ["--test=kernel_edges"], [], 20),
    ("contract", "src/", "wakeproof", ["--test=contract", "--test=memory"], [], 120),
    ("model", "src/", "wakeproof", ["--features=model", "--test=model"], ["kernel::"], 120),
]


def results(judge, outcome):
    files = RESULTS.glob(f"{judge}/*/mutants.out/{outcome}.txt")
    return {line for file in files for line in file.read_text().splitlines()}


def without_position(mutant):
    """Its name as the list has it, which an edit elsewhere in its file does not change."""
    return re.sub(r":\d+:\d+:", ":", mutant, count=1)


def listed_survivors():
    lines = SURVIVORS.read_text().splitlines()
    return Counter(line for line in lines if line and not line.startswith("#"))


def run(judge, mutants, extra):
    name, _, package, build, tests, seconds = judge
    # A judge that fails anyway would seem to reject every mutant.
    baseline = ["cargo", "test", "--quiet", f"--package={package}", *build, "--", *tests]
    subprocess.run(baseline, cwd=ROOT, check=True)
    output = RESULTS / name / str(len(list(RESULTS.glob(f"{name}/*"))))
    output.mkdir(parents=True)
    command = ["cargo", "mutants", "--baseline=skip", f"--timeout={seconds}", f"--output={output}"]
    command += [f"--test-package={package}", *(f"--cargo-arg={argument}" for argument in build)]
    command += ["--re=^" + re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", it) + "$" for it in mutants]
    status = subprocess.run([*command, *extra, "--", "--", *tests], cwd=ROOT).returncode
    if status not in (0, 2, 3):  # All were caught; some were missed; some timed out.
        sys.exit(f"cargo mutants ended with status {status}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resume", action="store_true", help="go on from the last run's results")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the mutants that match")
    arguments, extra = parser.parse_known_args()
    if not arguments.resume and RESULTS.exists():
        shutil.rmtree(RESULTS)
    listing = subprocess.check_output(["cargo", "mutants", "--list"], cwd=ROOT, text=True)
    alive = [mutant for mutant in listing.splitlines() if re.search(arguments.only, mutant)]
    if not alive:
        sys.exit("no mutant matches")

    summary = [f"{len(alive)} mutants"]
    for judge in JUDGES:
        name, files, *_ = judge
        judged = results(name, "*")
        if waiting := [it for it in alive if it.startswith(files) and it not in judged]:
            run(judge, waiting, extra)
        for outcome in ("unviable", "caught", "timeout"):
            if ended := results(name, outcome) & set(alive):
                summary.append(f"{len(ended)} {outcome} at {name}")
                alive = [mutant for mutant in alive if mutant not in ended]

    unlisted = Counter(map(without_position, alive)) - listed_survivors()
    print(*summary, f"{len(alive)} survived, {unlisted.total()} of them not listed", sep="\n")
    for mutant in alive:
        if without_position(mutant) in unlisted:
            print(mutant)
    sys.exit(1 if unlisted else 0)


main()
