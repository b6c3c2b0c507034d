"""Runs programs on the simulator, with or without the recorder, and reads what they leave."""

import json
import os
import re
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPLINE_BUILD", ROOT / "build")).resolve()
WARPLINE = Path(os.environ.get("WARPLINE_ANALYZER_BUILD", BUILD)) / "bin" / "warpline"
PRELOAD = BUILD / "lib" / "libwarpline.so"
SIMULATOR = BUILD / "simulator"
PROGRAMS = BUILD / "programs"
STEADY_CLOCK = PROGRAMS / "libsteady_clock.so"
# Only a guard against hangs: no test that passes should come near it, even on a busy machine.
TIMEOUT_S = int(os.environ.get("WARPLINE_TEST_TIMEOUT_S", "300"))
OPERATION_KINDS = ("kernel", "copy", "memset", "graph")

reads_own_memory = pytest.mark.skipif(
    "Seccomp:\t2" in Path("/proc/self/status").read_text(), reason="a seccomp filter is in force"
)


def example(name):
    """The path of a built example. Skips the test when nvcc did not build it."""
    path = BUILD / "examples" / name
    if not path.exists():
        pytest.skip(f"the example {name} is not built: that needs nvcc")
    return path


def real_driver():
    """The folder of NVIDIA's libcuda.so.1. Skips the test if scripts/test did not get it."""
    folder = ROOT / ".cache/driver/cuda-compat"
    if not folder.is_dir():
        pytest.skip("NVIDIA's driver is not in .cache: run scripts/test with micromamba or conda")
    return folder


def query(session, sql, *parameters):
    """Rows as dictionaries, read by Python's own SQLite."""
    uri = f"{Path(session).resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, timeout=TIMEOUT_S)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql, parameters)]


def warpline(*words, status=0, **options):
    """Runs the analyzer and checks its exit status. `options` go to `subprocess.run`."""
    command = [str(word) for word in (WARPLINE, *words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, **options)
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    return done


def warpline_sql(path, sql, *options):
    """Rows as dictionaries, from the analyzer, which also offers the computed tables.

    `path` may be a list of paths.
    """
    paths = path if isinstance(path, list) else [path]
    return json.loads(warpline("sql", *paths, sql, "--format", "json", *options).stdout)


def exported_symbols(library):
    lines = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).splitlines()
    return {line.split()[-1] for line in lines}


def compile_text(source, output, *options, compiler="cc"):
    """Compiles C, or with the compiler "c++" C++, and returns `output`."""
    language = "c++" if compiler == "c++" else "c"
    command = [compiler, "-x", language, "-", "-o", output, *options]
    subprocess.run(command, input=source, text=True, check=True)
    return output


def toolkit():
    """The folder of the toolkit whose nvcc the build uses. Skips the test when there is none."""
    settings = (BUILD / "CMakeCache.txt").read_text()
    path = Path(re.search("^NVCC:FILEPATH=(.*)", settings, re.MULTILINE)[1])
    if not path.exists():
        pytest.skip("there is no nvcc")
    return path.resolve().parents[1]


def nvcc(*words):
    subprocess.run([toolkit() / "bin/nvcc", *map(str, words)], check=True)


@cache
def link_folder():
    return tempfile.TemporaryDirectory()


def listable(library):
    """The library's path, or a link to it if that has a space, which LD_PRELOAD cannot hold."""
    if " " not in str(library):
        return str(library)
    link = Path(tempfile.mkdtemp(dir=link_folder().name)) / Path(library).name
    link.symlink_to(library)
    return str(link)


def preload_list(*libraries):
    """LD_PRELOAD for these libraries. A sanitized recorder needs its runtime loaded first."""
    needed = subprocess.run(["ldd", PRELOAD], capture_output=True, text=True).stdout.split()
    runtimes = [word for word in needed if "/libasan" in word or "/libtsan" in word]
    return ":".join(map(listable, [*runtimes, *libraries]))


@dataclass
class Run:
    """One run of a program, whose sessions and simulator logs lie under `folder`."""

    folder: Path
    process: subprocess.Popen = None
    status: int = None
    stdout: str = ""
    stderr: str = ""

    @property
    def output(self):
        return self.folder / "sessions"

    @property
    def sessions(self):
        return sorted(self.output.glob("*.sqlite"))

    @property
    def session(self):
        assert len(self.sessions) == 1, f"{len(self.sessions)} sessions: {self.stderr}"
        return self.sessions[0]

    def query(self, sql, *parameters):
        return query(self.session, sql, *parameters)

    def value(self, sql, *parameters):
        (row,) = self.query(sql, *parameters)
        (value,) = row.values()
        return value

    def await_value(self, sql, wanted):
        """Waits until the live session gives this answer."""
        deadline_s = time.monotonic() + TIMEOUT_S
        while not self.sessions or self.value(sql) != wanted:
            assert time.monotonic() < deadline_s, f"{sql} never gave {wanted}"
            time.sleep(0.02)

    def log(self, *kinds, pid="*"):
        """The simulator's log lines of these kinds, or all, process by process."""
        lines = [
            json.loads(line)
            for path in sorted((self.folder / "log").glob(f"{pid}.*jsonl"))
            for line in path.read_text().splitlines()
            if line.endswith("}")
        ]
        return [line for line in lines if not kinds or line["kind"] in kinds]

    def operations(self, pid="*"):
        """The kernels, copies, memsets and graph launches that truly ran."""
        return self.log(*OPERATION_KINDS, pid=pid)

    def calls(self, prefix):
        """How often the driver's symbols that start with `prefix` were called before teardown."""
        counts = [item for line in self.log("calls") for item in line.items()]
        assert counts, "the program did not reach the driver's teardown"
        return sum(count for symbol, count in counts if symbol.startswith(prefix))

    def await_ready(self):
        """Waits until a started program is in `meet_test`."""
        line = self.process.stdout.readline()
        assert line == "ready\n", line + self.process.communicate(timeout=TIMEOUT_S)[1]

    def resume(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def finish(self, status=0):
        """Waits for the end and checks the exit status, unless `status` is None."""
        self.stdout, self.stderr = self.process.communicate(timeout=TIMEOUT_S)
        self.status = self.process.returncode
        assert status in (None, self.status), f"exit {self.status}: {self.stderr}"
        return self


class Simulator:
    """Starts programs on the simulated driver, each with a folder of its own.

    A bare name of a program is looked for in the build's programs/ first. Keyword arguments in
    capitals are environment variables, and None removes one: WARPSIM_LOG=None turns the log off.

    With `steady`, the program's clock stands still while it is slow or descheduled, so that its
    times are the same on any machine. See tests/programs/libsteady_clock.c.
    """

    def __init__(self, folder):
        self.folder = folder
        self.runs = []

    def start(self, program, *arguments, preload=True, steady=False, cwd=None, **variables):
        run = Run(self.folder / f"run{len(self.runs)}")
        (run.folder / "log").mkdir(parents=True)
        run.output.mkdir()
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("WARPLINE_", "WARPSIM_"))
        }
        preloads = [PRELOAD, STEADY_CLOCK] if steady else [PRELOAD]
        environment |= {
            "LD_LIBRARY_PATH": f"{SIMULATOR}:{PROGRAMS}",
            "LD_PRELOAD": preload_list(*preloads) if preload else None,
            "WARPLINE_OUTPUT": run.output,
            "WARPSIM_LOG": run.folder / "log",
            "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
        } | variables
        program = PROGRAMS / program if (PROGRAMS / program).exists() else program
        run.process = subprocess.Popen(
            [str(word) for word in (program, *arguments)],
            env={name: str(value) for name, value in environment.items() if value is not None},
            cwd=cwd or run.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.runs.append(run)
        return run

    def record(self, *command, status=0, **options):
        """Runs a program to its end under the recorder."""
        return self.start(*command, **options).finish(status)

    def run(self, *command, status=0, **options):
        """Runs a program to its end without the recorder."""
        return self.start(*command, preload=False, **options).finish(status)

    def record_unharmed(self, *command, status=0, **options):
        """Records a program, which must print and return what it does without the recorder."""
        plain = self.run(*command, status=status, **options | {"LD_PRELOAD": None})
        recorded = self.record(*command, status=plain.status, **options)
        assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
        return recorded

    def close(self):
        for run in self.runs:
            if run.process.poll() is None:
                run.process.kill()
                run.process.wait()
