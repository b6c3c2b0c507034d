"""Compiles and runs programs for gpu-check, each within a time limit, and reads what they leave."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from judge import Operation

HERE = Path(__file__).resolve().parent
KINDS = ("kernel", "copy", "memset", "graph")
OVERDUE = "the time for the whole check ran out"


class Skip(Exception):
    """This machine cannot make the check."""


class Failure(Exception):
    """A program failed or hung."""


def once(function):
    """Remembers each result, and each failure too: a hang must cost its time limit only once."""
    outcomes = {}

    def remembered(*arguments):
        if arguments not in outcomes:
            try:
                outcomes[arguments] = function(*arguments)
            except (Skip, Failure) as problem:
                outcomes[arguments] = problem
        if isinstance(outcomes[arguments], Exception):
            raise outcomes[arguments]
        return outcomes[arguments]

    return remembered


@dataclass
class Run:
    folder: Path
    output: str

    @property
    def observed(self):
        pairs = (line.partition(" ") for line in self.output.splitlines())
        return {name: int(value) for name, _, value in pairs if value.lstrip("-").isdigit()}

    def recorded(self):
        operations = []
        for path in self.folder.glob("*.sqlite"):
            with closing(sqlite3.connect(path)) as database:
                rows = database.execute((HERE / "operations.sql").read_text())
                operations += [Operation(KINDS[kind], *rest) for kind, *rest in rows]
        return operations

    def traced(self):
        """What CUPTI saw. The nodes of one graph replay become one operation."""
        files = list(self.folder.glob("*.tsv"))
        if not files:
            raise Skip("the driver did not load the CUPTI tracer")
        operations = []
        for path in files:
            replays = set()
            for line in path.read_text().splitlines():
                kind, duration_ns, size, replay, name = line.split("\t")
                if kind == "fault":
                    raise Skip(name)
                if int(replay):
                    replays.add(replay)
                else:
                    operations.append(Operation(kind, name, int(size), int(duration_ns)))
            operations += [Operation("graph") for _ in replays]
        return operations

    def simulated(self):
        logs = (path.read_text().splitlines() for path in self.folder.glob("*.jsonl"))
        lines = (json.loads(line) for log in logs for line in log if line.strip())
        return [
            Operation(line["kind"], line.get("name", ""), line.get("bytes", 0))
            for line in lines
            if line["kind"] in KINDS
        ]


class Machine:
    def __init__(self, build, folder, seconds):
        self.build, self.folder = build, folder
        self.deadline_s = time.monotonic() + seconds
        self.variables = {
            name: value for name, value in os.environ.items() if not name.startswith("WARPLINE_")
        }
        self.variables["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

    def run(self, *command, record=None, trace=False, limit_s=40, **variables):
        """`record` is a list of options for `warpline run`."""
        if trace:
            variables["CUDA_INJECTION64_PATH"] = self.tracer()
        left_s = self.deadline_s - time.monotonic()
        if left_s <= 0:
            raise Skip(OVERDUE)
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        variables |= {"TRACER_OUTPUT": folder, "WARPSIM_LOG": folder}
        name = Path(command[0]).name + (" under warpline" if record is not None else "")
        if record is not None:
            command = (self.build / "bin/warpline", "run", "-o", folder, *record, "--", *command)
        # Files, not pipes: a process stuck in the driver cannot be killed, and would hold a pipe.
        with open(folder / "out", "w") as out, open(folder / "err", "w") as err:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=self.variables | {key: str(value) for key, value in variables.items()},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        try:
            status = process.wait(min(limit_s, left_s))
            problem = f"exited with {status}" if status else None
        except subprocess.TimeoutExpired:
            if left_s < limit_s:
                raise Skip(OVERDUE) from None
            problem = f"did not end in {limit_s:.0f} s"
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        output, errors = ((folder / each).read_text(errors="replace") for each in ("out", "err"))
        if problem:
            raise Failure(f"{name} {problem}: {output[-300:]} {errors[-1000:]}".strip())
        return Run(folder, output)

    def toolkit(self):
        nvcc = shutil.which("nvcc", path=self.variables.get("PATH", "") + ":/usr/local/cuda/bin")
        if not nvcc:
            raise Skip("no nvcc on the PATH")
        return Path(nvcc).resolve().parent.parent

    @once
    def compile(self, source, *options):
        """The program that this machine's nvcc makes of `source`."""
        toolkit = self.toolkit()
        program = Path(tempfile.mkdtemp(dir=self.folder)) / source.stem
        paths = [f"-I{toolkit}/extras/CUPTI/include"]
        for folder in (toolkit / "lib64", toolkit / "extras/CUPTI/lib64"):
            paths += [f"-L{folder}", "-Xlinker", f"-rpath={folder}"]
        try:
            self.run(toolkit / "bin/nvcc", "-g", source, "-o", program, *paths, *options, "-ldl")
        except Failure as failure:
            raise Skip(f"{source.name} does not compile here: {failure}") from None
        return program

    def tracer(self):
        options = ("-shared", "-Xcompiler", "-fPIC", "-cudart", "none", "-lcupti")
        return self.compile(HERE / "tracer.c", *options)

    def probe(self, program, *arguments, **options):
        return self.run(self.build / "gpu" / program, *arguments, **options)
