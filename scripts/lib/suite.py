"""Runs the parts that scripts/test has set up, and adds up their results.

Usage: suite.py PART... [-- PYTEST_ARGUMENT...]

The linters run beside the tests, at the same priority, or a busy machine would starve them.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

Tally = Counter[str]
Command = Sequence[str | Path]

ROOT = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = ("analyzer", "examples", "packaging", "preload", "schema", "support", "tests")
CORES = len(os.sched_getaffinity(0))
# For sanitized runs that use the plain build of the analyzer, which has one thread.
RECORDER_TARGETS = ("preload", "kernel_images", "tests/programs/all", "tests/simulator/all")
PYTHON = (sys.executable, "-m")


def files(*suffixes: str) -> list[str]:
    found = (path for folder in (*SOURCE_FOLDERS, "scripts") for path in Path(folder).rglob("*"))
    return sorted(str(path) for path in found if path.suffix in suffixes and path.is_file())


def scripts(interpreter: bytes) -> list[str]:
    found = [path for path in Path("scripts").iterdir() if path.is_file()] + [Path(".ci/run")]
    return sorted(str(p) for p in found if interpreter in p.read_bytes().partition(b"\n")[0])


def step(name: str, *command: str | Path) -> bool:
    """Runs a command, and shows its output only if it fails."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode:
        print(f"{done.stdout.decode(errors='replace')}FAILED {name}", flush=True)
    return done.returncode == 0


def lint_commands() -> Iterator[tuple[str, Command]]:
    c_files = files(".c", ".h", ".cu", ".cuh", ".cpp")
    python = files(".py") + scripts(b"python")
    typed = [path for path in python if not path.startswith(("tests/", "examples/"))]
    yield "clang-format", (os.environ["CLANG_FORMAT"], "--dry-run", "--Werror", *c_files)
    yield "layers", (sys.executable, "scripts/lib/layers.py")
    yield "ruff check", (*PYTHON, "ruff", "check", *python)
    yield "ruff format", (*PYTHON, "ruff", "format", "--diff", *python)
    yield "mypy", (*PYTHON, "mypy", "--scripts-are-modules", *typed)
    yield "shellcheck", ("shellcheck", "-x", *files(".sh", ".bash"), *scripts(b"bash"))


def tidy_commands() -> Iterator[tuple[str, Command]]:
    # clang-tidy checks a file once for each target that compiles it, so give it one of each.
    database = json.loads(Path("build/compile_commands.json").read_text())
    entries = {Path(entry["file"]): entry for entry in database}
    folder = Path("build/tidy")
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    for source in files(".c"):
        if ROOT / source in entries:
            yield "clang-tidy", (os.environ["CLANG_TIDY"], "--quiet", "-p", folder, source)


def count_results(command: Callable[[Path], Command], variables: dict[str, str]) -> Tally:
    """Runs a test runner, which is given a path for its JUnit report."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        status = subprocess.call(command(report), env=os.environ | variables)
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    tally = Tally()
    for case in cases:
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            tally["failed"] += 1
        else:
            tally["skipped" if "skipped" in tags else "passed"] += 1
    # A runner that crashed, or found nothing to run, has not passed.
    if (status or not cases) and not tally["failed"]:
        tally["failed"] += 1
    return tally


def ctest(build: str) -> Tally:
    options = ("--test-dir", build, "--output-on-failure", "--timeout", "300", "-j", str(CORES))
    return count_results(lambda report: ("ctest", *options, "--output-junit", report), {})


def pytest(build: str, analyzer_build: str, arguments: Sequence[str]) -> Tally:
    options = ("-q", "-n", "2", *arguments)
    return count_results(
        lambda report: (*PYTHON, "pytest", *options, f"--junitxml={report}"),
        {
            "WARPLINE_BUILD": str(ROOT / build),
            "WARPLINE_ANALYZER_BUILD": str(ROOT / analyzer_build),
        },
    )


def build(folder: str, targets: Sequence[str] = ("all",)) -> bool:
    options = ("--parallel", str(CORES), "--target", *targets)
    return step(f"building {folder}", "cmake", "--build", folder, *options)


def run_part(part: str, pytest_arguments: Sequence[str]) -> Tally:
    folder = f"build-{part}" if part in ("address", "thread") else "build"
    if not build(folder, RECORDER_TARGETS if part == "thread" else ("all",)):
        return Tally(failed=1)
    if part == "unit":
        return ctest(folder)
    if part == "integration":
        return pytest(folder, folder, pytest_arguments)
    tally = ctest(folder) if part == "address" else Tally()
    analyzer_build = "build" if part == "thread" else folder
    chosen = ("-m", part if part == "interpreters" else f"{part} and not interpreters")
    tally += pytest(folder, analyzer_build, (*chosen, *pytest_arguments))
    if part != "interpreters":
        return tally
    if not build("build-address", RECORDER_TARGETS):
        return tally + Tally(failed=1)
    return tally + pytest("build-address", folder, (*chosen, *pytest_arguments))


def main(words: list[str]) -> int:
    os.chdir(ROOT)
    split = words.index("--") if "--" in words else len(words)
    parts, pytest_arguments = list(dict.fromkeys(words[:split])), words[split + 1 :]
    print("==> Building", flush=True)
    if parts != ["lint"] and not build("build"):
        print("0 passed, 1 failed, 0 skipped")
        return 1

    linters = {"lint": lint_commands, "tidy": tidy_commands}
    tally = Tally()
    with ThreadPoolExecutor(CORES) as background:
        checks = [
            (name, background.submit(step, name, *command))
            for part in parts
            if part in linters
            for name, command in linters[part]()
        ]
        try:
            for part in (part for part in parts if part not in linters):
                print(f"==> {part}", flush=True)
                start_s = time.monotonic()
                tally += run_part(part, pytest_arguments)
                print(f"==> {part} took {time.monotonic() - start_s:.0f} s", flush=True)
        except KeyboardInterrupt:
            background.shutdown(cancel_futures=True)
            raise
    # A linter counts as one test, however many files it reads.
    for linter in dict(checks):
        passed = all(check.result() for name, check in checks if name == linter)
        print(f"==> {linter} {'passed' if passed else 'FAILED'}")
        tally["passed" if passed else "failed"] += 1
    print(f"{tally['passed']} passed, {tally['failed']} failed, {tally['skipped']} skipped")
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
