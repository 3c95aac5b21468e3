"""Judges cargo-mutants' mutants of the audited kernel, and fails if one survives that is not listed.

A mutant meets the judges in order of cost and stops at the first that rejects it. cargo-mutants
makes the mutants. This program builds and tests them, in copies of the source under target/mutants/
that keep their builds from one judge and one run to the next.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

CARGO_MUTANTS_VERSION = "27.1.0"

ROOT = Path(__file__).resolve().parent.parent
SURVIVORS = ROOT / "proofs" / "survivors.txt"
WORK = ROOT / "target" / "mutants"
REJECTIONS = WORK / "rejections.jsonl"

# Seconds between looks at a running test, and the gap between looks that means a suspension.
TICK = 0.02
SUSPENDED = 1.0
FAILED_TEST = re.compile(r"^test .* FAILED$", re.MULTILINE)


class Judge(NamedTuple):
    name: str
    files: str
    # The arguments of `cargo test`, and those of each test program that it builds.
    build: str
    tests: str
    seconds: int
    # A slow judge is spared the mutants that are listed.
    is_slow: bool


PROOFS = "--package=proofs --no-default-features"
# These tests mostly sleep. Side by side, one that hangs does not hold back one that fails.
AT_ONCE = "--test-threads=32"
# The checker finds a caller's line in a backtrace.
LINE_NUMBERS = "--config=profile.dev.package.wakeproof.debug=1"
JUDGES = [
    Judge("walk", "src/protocol/", f"{PROOFS} --lib", "", 20, False),
    Judge("edges", "src/", "--test=kernel_edges", AT_ONCE, 3, False),
    Judge("proof", "src/protocol/", f"{PROOFS} --profile=verify --test=symbolic", "--ignored", 300, True),
    Judge("model", "src/", f"--features=model --test=model {LINE_NUMBERS}", "kernel::", 120, True),
    Judge("memory", "src/", "--test=memory", "", 60, True),
    Judge("contract", "src/", "--test=contract", "--test-threads=4", 120, True),
]


class Mutant(NamedTuple):
    name: str
    file: str
    original: str
    mutated: str

    def key(self):
        """Changes with any edit to its file."""
        return hashlib.sha256((self.name + self.original).encode()).hexdigest()

    def listed_name(self):
        """Its name without its position, which an edit elsewhere in its file does not change."""
        return re.sub(r":\d+:\d+:", ":", self.name, count=1)


def cargo_mutants():
    """The pinned program, installed on first use."""
    root = ROOT / "target" / "tools" / f"cargo-mutants-{CARGO_MUTANTS_VERSION}"
    if not shutil.which("cargo-mutants", path=root / "bin"):
        print(f"Installing cargo-mutants {CARGO_MUTANTS_VERSION} into {root}", file=sys.stderr)
        install = ["cargo", "install", f"cargo-mutants@{CARGO_MUTANTS_VERSION}", f"--root={root}"]
        if subprocess.run([*install, "--locked", "--debug", "--config=profile.dev.debug=false"]).returncode:
            sys.exit("cannot install cargo-mutants, which takes crates.io")
    return shutil.which("cargo-mutants", path=root / "bin")


def all_mutants():
    listing = subprocess.check_output([cargo_mutants(), "mutants", "--list", "--json"], cwd=ROOT)
    for entry in json.loads(listing):
        text = (ROOT / entry["file"]).read_text()
        lines = text.splitlines(keepends=True)
        start, end = (
            sum(map(len, lines[: point["line"] - 1])) + point["column"] - 1
            for point in (entry["span"]["start"], entry["span"]["end"])
        )
        # The lines below keep their numbers, so less is compiled again.
        patch = entry["replacement"] + " " + "\n" * text.count("\n", start, end)
        yield Mutant(entry["name"], entry["file"], text, text[:start] + patch + text[end:])


def listed():
    lines = SURVIVORS.read_text().splitlines()
    return Counter(line for line in lines if line and not line.startswith("#"))


def not_listed(alive):
    """A line of the list covers one mutant. If more are alive under its name, it covers none."""
    excess = Counter(mutant.listed_name() for mutant in alive) - listed()
    return [mutant for mutant in alive if mutant.listed_name() in excess]


def copy_source(tree):
    """Writes only the files that differ, so that the rest need no rebuild."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for copy in tree.glob("*/**/*.rs"):
        name = copy.relative_to(tree)
        if name.parts[0] != "target" and not (ROOT / name).exists():
            copy.unlink()
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        source, copy = ROOT / name, tree / name
        if source.is_file() and not (copy.exists() and copy.read_bytes() == source.read_bytes()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.read_bytes())


def build(judge, tree):
    """The judge's test program, or else None and the compiler's errors."""
    command = ["cargo", "test", "--no-run", "--message-format=json", "--config=profile.dev.debug=false"]
    command += [f"--target-dir={tree / 'target'}", *judge.build.split()]
    cargo = subprocess.run(command, cwd=tree, capture_output=True, text=True)
    lines = [json.loads(line) for line in cargo.stdout.splitlines()]
    if cargo.returncode == 0:
        [program] = (it["executable"] for it in lines if it.get("profile", {}).get("test"))
        return program, ""
    # Only an error at a place in the source is the mutant's doing. A full disk rejects nothing.
    messages = [it["message"] for it in lines if "message" in it]
    if errors := [it["rendered"] for it in messages if it["level"] == "error" and it["spans"]]:
        return None, "".join(errors)
    sys.exit(f"cannot build the judge `{judge.name}` in {tree}:\n{cargo.stdout[-2000:]}{cargo.stderr}")


def run(program, judge, tree):
    """The outcome and the output of one run, which ends at the first test that fails.

    A run during which this program was suspended is void, since the clocks of its tests ran on.
    """
    log = tree / "target" / "judge.log"
    with log.open("w") as output:
        environment = {**os.environ, "RUST_BACKTRACE": "0"}
        command = [program, *judge.tests.split()]
        test = subprocess.Popen(command, cwd=tree, env=environment, stdout=output, stderr=output)
    start = last = time.monotonic()
    outcome = None
    try:
        while not outcome:
            time.sleep(TICK)
            status, printed, now = test.poll(), log.read_text(errors="replace"), time.monotonic()
            if status == 0:
                outcome = "passed"
            elif now - last > SUSPENDED:
                outcome = "void"
            elif status is not None or FAILED_TEST.search(printed):
                outcome = "caught"
            elif now - start > judge.seconds:
                outcome = "timeout"
            last = now
    finally:
        test.kill()
        test.wait()
    return run(program, judge, tree) if outcome == "void" else (outcome, printed)


def verdict(judge, tree):
    """On the source as it stands. A test can fail by chance, so a rejection takes two in a row."""
    program, errors = build(judge, tree)
    if not program:
        return "unviable", errors
    first = run(program, judge, tree)
    return first if first[0] == "passed" else run(program, judge, tree)


def prepare(judge, jobs):
    """A copy of the source for each job. The dependencies are built once, in the first."""
    trees = [WORK / f"tree-{index}" for index in range(jobs)]
    print(f"{judge.name}: with no mutant", flush=True)
    # A judge that fails anyway would seem to reject every mutant.
    outcome, printed = verdict(judge, trees[0])
    if outcome != "passed" or not re.search(r"ok\. [1-9]\d* passed", printed):
        sys.exit(f"{printed}\nthe judge `{judge.name}` does not pass the unchanged source")
    for tree in trees[1:]:
        if tree.exists():
            shutil.rmtree(tree)
        shutil.copytree(trees[0], tree, symlinks=True)
    return trees


def judge_all(judge, mutants, trees):
    """Yields each mutant with its outcome."""
    free = SimpleQueue()
    for tree in trees:
        free.put(tree)

    def judge_one(mutant):
        tree = free.get()
        try:
            (tree / mutant.file).write_text(mutant.mutated)
            return mutant, verdict(judge, tree)[0]
        finally:
            (tree / mutant.file).write_text(mutant.original)
            free.put(tree)

    with ThreadPoolExecutor(len(trees)) as pool:
        yield from pool.map(judge_one, mutants)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--resume", action="store_true", help="keep the earlier rejections, in files that are unchanged")
    add("--only", default="", metavar="REGEX", help="only the mutants that match")
    add("--until", choices=[judge.name for judge in JUDGES], default=JUDGES[-1].name, help="the last judge")
    add("--jobs", type=int, default=min(os.cpu_count(), 4), metavar="N", help="mutants at once")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    start = time.monotonic()

    everything = list(all_mutants())
    mutants = [mutant for mutant in everything if re.search(arguments.only, mutant.name)]
    if not mutants:
        sys.exit("no mutant matches")
    copy_source(WORK / "tree-0")
    if not (arguments.resume and REJECTIONS.exists()):
        REJECTIONS.write_text("")
    rejections = {it["key"]: it for it in map(json.loads, REJECTIONS.read_text().splitlines())}

    def alive():
        return [mutant for mutant in mutants if mutant.key() not in rejections]

    for judge in JUDGES[: [judge.name for judge in JUDGES].index(arguments.until) + 1]:
        candidates = not_listed(alive()) if judge.is_slow else alive()
        waiting = [mutant for mutant in candidates if mutant.file.startswith(judge.files)]
        if not waiting:
            continue
        trees = prepare(judge, min(arguments.jobs, len(waiting)))
        for number, (mutant, outcome) in enumerate(judge_all(judge, waiting, trees), 1):
            seconds = time.monotonic() - start
            print(f"{seconds:4.0f} s  {judge.name} {number}/{len(waiting)} {outcome}: {mutant.name}", flush=True)
            if outcome != "passed":
                record = {"mutant": mutant.name, "judge": judge.name, "outcome": outcome, "key": mutant.key()}
                rejections[mutant.key()] = record
                with REJECTIONS.open("a") as file:
                    print(json.dumps(record), file=file)

    print(f"\n{len(mutants)} mutants, in {(time.monotonic() - start) / 60:.1f} minutes")
    records = (rejections.get(mutant.key()) for mutant in mutants)
    counts = Counter((it["judge"], it["outcome"]) for it in records if it)
    for judge in JUDGES:
        for outcome in ("unviable", "caught", "timeout"):
            if count := counts[judge.name, outcome]:
                print(f"{count} {outcome} at {judge.name}")
    unlisted = not_listed(alive())
    print(f"{len(alive())} survived, {len(unlisted)} of them not listed")
    unjudged = set(everything) - set(mutants)
    stale = listed() - Counter(mutant.listed_name() for mutant in [*alive(), *unjudged])
    for line in [*(f"not listed: {it.name}" for it in unlisted), *(f"listed, but not alive: {it}" for it in stale)]:
        print(line)
    sys.exit(1 if unlisted else 0)


if __name__ == "__main__":
    main()
