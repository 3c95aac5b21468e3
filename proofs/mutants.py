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
# A survivor that is listed is spared these.
SLOW = {"contract", "model"}


def results(judge, outcome):
    files = RESULTS.glob(f"{judge}/*/mutants.out/{outcome}.txt")
    return {line for file in files for line in file.read_text().splitlines()}


def without_position(mutant):
    """Its name as the list has it, which an edit elsewhere in its file does not change."""
    return re.sub(r":\d+:\d+:", ":", mutant, count=1)


def not_listed(alive):
    """A line of the list covers one mutant. If more are alive under its name, it covers none."""
    listed = Counter(SURVIVORS.read_text().splitlines())
    excess = Counter(map(without_position, alive)) - listed
    return [mutant for mutant in alive if without_position(mutant) in excess]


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
    parser.add_argument("--until", choices=[judge[0] for judge in JUDGES], help="the last judge")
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
        if name in SLOW:
            judged |= set(alive) - set(not_listed(alive))
        if waiting := [it for it in alive if it.startswith(files) and it not in judged]:
            run(judge, waiting, extra)
        for outcome in ("unviable", "caught", "timeout"):
            if ended := results(name, outcome) & set(alive):
                summary.append(f"{len(ended)} {outcome} at {name}")
                alive = [mutant for mutant in alive if mutant not in ended]
        if name == arguments.until:
            break

    unlisted = not_listed(alive)
    summary.append(f"{len(alive)} survived, {len(unlisted)} of them not listed")
    print(*summary, *unlisted, sep="\n")
    sys.exit(1 if unlisted else 0)


main()
