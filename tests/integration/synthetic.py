"""Writes sessions row by row, so that a test knows exactly what the analyzer must find."""

import random
import sqlite3
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import ROOT

US = 1_000
MS = 1_000_000
KERNEL, COPY, MEMSET, GRAPH = range(4)
OTHER, SYNC, ALLOCATE, FREE = range(4)
FIRST_LAUNCH, IDLE_STREAM, INTERLEAVED, BLOCKING, PAGEABLE, AFTER_UNTIMED = 1, 2, 4, 8, 16, 64
REFUSED, SUSPECT, PENDING = 128, 256, 1024
ORIGIN_NS = 1_700_000_000 * 10**9
FIXTURES = sorted((ROOT / "tests/formats").glob("*.sqlite"), key=lambda path: int(path.stem))


@cache
def empty_session():
    """The bytes of a file in the newest format, which has no row but those of `codes`."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "empty.sqlite"
        path.write_bytes(FIXTURES[-1].read_bytes())
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'codes'"
            for (table,) in database.execute(sql).fetchall():
                database.execute(f"DELETE FROM {table}")
            database.execute("VACUUM")
        return path.read_bytes()


class Writer:
    def __init__(self, database):
        self.database = database
        self.ids = {}

    def add(self, table, **row):
        marks = ", ".join("?" * len(row))
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})"
        return self.database.execute(sql, list(row.values())).lastrowid

    def once(self, table, **row):
        key = (table, *row.items())
        if key not in self.ids:
            self.ids[key] = self.add(table, **row)
        return self.ids[key]

    def name(self, text):
        return self.once("names", text=text)

    def path(self, path):
        return path and self.once("range_paths", name=path.split("/")[-1], path=path)

    def python_stack(self, *frames):
        """Frames are "file:line:function", outermost first. Gives an id of `python_frames`."""
        if frames and frames not in self.ids:
            stack_id = self.ids[frames] = 10**6 + len(self.ids)
            for depth, frame in enumerate(reversed(frames)):
                file, line, function = frame.rsplit(":", 2)
                row = {"file_id": self.name(file), "function_id": self.name(function), "line": line}
                self.add("python_frames", stack_id=stack_id, depth=depth, **row)
        return self.ids.get(frames)

    def stack(self, *frames, operator=None, shapes=None, forward=(), **more):
        row = {"python_stack_id": self.python_stack(*frames)}
        row |= {"forward_stack_id": self.python_stack(*forward)}
        row |= {"operator_id": operator and self.name(operator)}
        return self.once("stacks", shapes_id=shapes and self.name(shapes), **row, **more)

    def activity(self, name, kind=KERNEL, device=0, **more):
        return self.once("activities", kind=kind, device=device, name_id=self.name(name), **more)

    def operation(self, name, start, duration, call=..., kind=KERNEL, device=0, **more):
        """`call` is the host call's (start, duration), None, or by default just before."""
        call = (start - 2 * US, US) if call is ... else call or (None, None)
        row = {
            key: more.pop(key, None) for key in ("bytes", "stream", "stack_id", "library_call_id")
        }
        row |= {key: more.pop(key, 0) for key in ("flags", "result")}
        row |= {"range_id": self.path(more.pop("range", None)), "thread": more.pop("thread", 1)}
        row |= {"call_ns": call[0], "call_duration_ns": call[1]}
        activity_id = self.activity(name, kind, device, **more)
        self.add("operations", activity_id=activity_id, start_ns=start, duration_ns=duration, **row)

    def copy(self, start, duration, size, direction="HtoD", **more):
        more |= {"kind": COPY, "bytes": size, "direction": direction}
        self.operation(f"memcpy {direction}", start, duration, **more)

    def call(self, api, kind, start, duration, result=0, thread=1, **more):
        row = {"start_ns": start, "duration_ns": duration, "result": result, "thread": thread}
        self.add("calls", kind=kind, api_id=self.name(api), **row, **more)

    def sample(self, start, duration, *frames, thread=1, **more):
        row = {"start_ns": start, "duration_ns": duration, "thread": thread}
        self.add("host_samples", stack_id=self.stack(*frames, **more), **row)

    def range(self, path, start, duration):
        self.add("ranges", kind=0, range_id=self.path(path), start_ns=start, duration_ns=duration)


@contextmanager
def session(path, **fields):
    """A session of device 0, "Test GPU". `fields` are columns of its `session` row."""
    path.write_bytes(empty_session())
    database = sqlite3.connect(path)
    database.executescript("PRAGMA synchronous = OFF; BEGIN")
    writer = Writer(database)
    row = {"session_id": path.stem, "source": "nsys", "command": "/opt/app --flag", "clean_exit": 1}
    row |= {"origin_ns": ORIGIN_NS, "epoch_offset_ns": 0, "start_ns": 0}
    row |= {"clock": "events" if fields.get("source") == "recorded" else None}
    writer.add("session", **row | fields)
    writer.add("devices", device=0, name="Test GPU")
    yield writer
    if "operations_seen" not in fields:
        database.execute(
            "UPDATE session SET (operations_seen, operations_timed) ="
            " (SELECT count(*), count(duration_ns) FROM operations)"
        )
    database.commit()
    database.close()


def training_loop(path, steps=10, stall=4 * MS, **fields):
    """Steps of 6 ms of GPU work, each after a stall in a range "load"."""
    with session(path, **fields) as s:
        for step in range(steps):
            begin = step * (6 * MS + stall)
            work = begin + stall
            name = f"step {step}"
            s.range(name, begin, stall + 6 * MS)
            s.range(f"{name}/load", begin, stall - 10 * US)
            s.range(f"{name}/forward", work - 10 * US, 10 * US)
            calls = [(work - 3 * US + i * US, US) for i in range(3)]
            s.copy(work, MS, 10**7, call=calls[0], range=name)
            s.operation("forward(float*)", work + MS, 2 * MS, calls[1], range=f"{name}/forward")
            s.operation("backward(float*)", work + 3 * MS, 3 * MS, calls[2], range=name)
            s.call("cudaDeviceSynchronize", SYNC, work, 6 * MS)
    return path


def python_loop(path, stall=4 * MS, start_up=0, **fields):
    """Ten steps of 6 ms of a PyTorch program's GPU work, each after a stall in `prepare`."""
    torch = "/env/lib/python3.12/site-packages/torch"
    call = [
        f"{torch}/nn/modules/module.py:1:{name}" for name in ("_wrapped_call_impl", "_call_impl")
    ]
    linear = ["/app/train.py:30:<module>", *call, "/app/model.py:12:forward", *call]
    linear += [f"{torch}/nn/modules/linear.py:134:forward"]
    backward = ["/app/train.py:31:<module>", f"{torch}/_tensor.py:630:backward"]
    backward += [f"{torch}/autograd/graph.py:865:_engine_run_backward"]
    with session(path, **fields) as s:
        s.add("threads", thread=2, name="pt_autograd_0")
        prepare = s.stack("/app/train.py:28:<module>", "/app/data.py:5:prepare")
        upload = s.stack("/app/train.py:29:<module>", operator="aten::to")
        product = s.stack(*linear, operator="aten::linear", shapes="[[8, 4], [4, 4]]")
        gradient = s.stack(*backward, operator="AddmmBackward0", forward=linear, is_backward=1)
        add = s.stack(*backward, operator="AccumulateGrad", is_backward=1)
        if start_up:
            s.operation("initialize", 0, 0, call=(0, 0))
            row = {"stack_id": s.stack("/app/train.py:8:<module>"), "thread": 1}
            s.add("host_samples", start_ns=0, duration_ns=start_up, **row)
        for step in range(10):
            begin = start_up + step * (6 * MS + stall)
            work = begin + stall
            calls = [(work - US + i * US, US) for i in range(4)]
            s.add("host_samples", thread=1, stack_id=prepare, start_ns=begin, duration_ns=stall)
            s.copy(work, MS, 10**7, call=calls[0], stack_id=upload)
            s.operation("gemm(float*)", work + MS, 2 * MS, calls[1], stack_id=product)
            s.operation(
                "gemm(float*)", work + 3 * MS, 2500 * US, calls[2], stack_id=gradient, thread=2
            )
            s.operation("add", work + 5500 * US, 500 * US, calls[3], stack_id=add, thread=2)
    return path


def irregular_run(path, count, **fields):
    """Kernels on two streams whose every time is noise, which is the worst case for compression.

    The kernel in the middle comes after a stall of a tenth of the run."""
    noise = random.Random(count).randrange
    with session(path, source="recorded", **fields) as s:
        kernels = [s.activity(f"kernel_{k}") for k in range(40)]

        def rows():
            end = 0
            for i in range(count):
                end += noise(20 * US) + (i == count // 2) * count * 4 * US
                start, duration = end, US + noise(60 * US)
                end += duration
                call = (start - 6 * US - noise(2 * US), US + noise(4 * US))
                yield kernels[noise(40)], 1 + noise(2), *call, start, duration

        s.database.executemany(
            "INSERT INTO operations (activity_id, stream, call_ns, call_duration_ns, start_ns,"
            " duration_ns, thread, flags, result) VALUES (?, ?, ?, ?, ?, ?, 1, 0, 0)",
            rows(),
        )
    return path
