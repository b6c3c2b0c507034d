"""Makes calls from frames of every kind. Usage: frames.py SCENARIO [ROUNDS]"""

import atexit
import contextlib
import ctypes
import functools
import os
import sys
import threading
import time
import types

import driver

ROUNDS = int(sys.argv[2]) if len(sys.argv) > 2 else 1
seen = driver.Witness()
# It is written in C, and so has no frame.
fill = functools.partial(driver.cuda.cuMemsetD8_v2, driver.memory, 0)


class Model:
    def __init__(self):
        fill(seen("constructor"))

    def __call__(self):
        def inner():
            return [fill(seen("comprehension")) for _ in range(2)]

        return (lambda: inner())()

    @property
    def weight(self):
        return fill(seen("property"))


class Finalized:
    def __init__(self, case):
        self.case, self.fill, self.seen = case, fill, seen

    def __del__(self):
        self.fill(self.seen(self.case))


def generate():
    yield fill(seen("generator"))
    with contextlib.suppress(KeyError):
        yield
    yield fill(seen("generator"))


def delegate():
    yield from generate()


@types.coroutine
def pause():
    yield


async def produce():
    await pause()
    yield fill(seen("asynchronous generator"))


async def serve():
    fill(seen("coroutine"))
    async for _ in produce():
        fill(seen("coroutine"))


async def await_serving():
    await serve()


def handle():
    try:
        raise KeyError
    except KeyError:
        fill(seen("handler"))
    finally:
        fill(seen("handler"))


def drop_a_local():
    held = Finalized("finalizer")  # noqa: F841


def ordinary():
    model = Model()
    model()
    _ = model.weight
    sum(fill(seen("generator")) for _ in range(2))
    list(delegate())
    list(await_serving().__await__())
    handle()
    drop_a_local()


def run_once(source, file, name="work", subtype=str):
    """Its code object is freed before the next is made, which then gets its address."""
    names = {"fill": fill, "seen": seen}
    exec(compile(source, "", "exec"), names)
    function = names.pop(name)
    function.__code__ = function.__code__.replace(co_filename=subtype(file))
    function()


def short_lived():
    body = "    fill(seen('short-lived'))"
    for i in range(10 * ROUNDS):
        run_once(f"def work{i:04}():\n{body}", "same.py", f"work{i:04}")
    for i in range(10 * ROUNDS):
        run_once(f"def work():\n{body}", f"/a/long/way/down/{i:04}/and/further/on/same.py")
    for i in range(10 * ROUNDS):
        run_once("\n" * i + f"def work():\n{body}", "same.py")
    for i in range(10 * ROUNDS):
        run_once("def work():\n" + "\n" * (3 + i % 20) + body, "same.py")
    start = "def work():\n" + "    x = [1, 2]\n" * 40
    for i in range(10 * ROUNDS):
        run_once(start + "\n" * (3 + i % 20) + body, "edited_far_down.py")


def odd_code():
    class Path(str):
        pass

    for name, file in ("größe", "é.py"), ("模型", "/数据/a.py"), ("𠀀", "🚀'\".py"):
        run_once(f"def {name}(): fill(seen('non-ASCII'))", file, name)
        run_once(f"def {name}(): fill(seen('non-ASCII'))", file, name, Path)
    run_once("def work(): fill(seen('non-ASCII'))", os.fsdecode(b"\xff.py"))
    gap, long = "\n" * 700, "        x = [i + 1, i * 2, i - 3]\n" * 300
    call = "        fill(seen('long'))\n"
    run_once(f"def work():\n    for i in 1, 2:\n{call}{gap}{call}{long}{call}", "long.py")


def descend(depth):
    return descend_further(depth - 1) if depth else fill(seen("deep"))


def descend_further(depth):
    return descend(depth) if depth % 3 else descend_further(depth - 1) if depth else descend(0)


def traced():
    def trace(*_):
        return trace

    sys.settrace(trace)
    ordinary()
    sys.settrace(None)


def threads():
    def work():
        driver.enter()
        for _ in range(ROUNDS):
            ordinary()

    workers = [threading.Thread(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def everything():
    global last
    driver.start()
    # Python rewrites code that has run a few times.
    for _ in range(3 * ROUNDS):
        ordinary()
    short_lived()
    odd_code()
    for depth in 120, 200, 300:
        descend(depth)
    traced()
    threads()
    atexit.register(lambda: fill(seen("exit handler")))
    last = Finalized("shutdown")


def kinds_of_call():
    driver.start()
    cuda, host, more = driver.cuda, ctypes.create_string_buffer(99), ctypes.c_void_p()
    seen("launch"), cuda.cuLaunchKernel(*driver.LAUNCH)
    cuda.cuMemcpyDtoH_v2(host, driver.memory, ctypes.c_size_t(seen("copy")))
    seen("wait"), cuda.cuCtxSynchronize()
    cuda.cuMemAlloc_v2(ctypes.byref(more), ctypes.c_size_t(seen("allocation")))


def greenlets():
    from greenlet import greenlet

    def take_turns(other):
        for _ in range(20):
            ordinary()
            turns[other].switch(1 - other)
            fill(seen("greenlet"))

    driver.start()
    turns = [greenlet(take_turns), greenlet(take_turns)]
    turns[0].switch(1)
    fill(seen("greenlet"))


def fork():
    """GCC 12's ASan does not take its allocator's locks for a fork, so the child hangs if another
    thread holds one. The writer allocates most while it opens its session."""
    if "asan" in os.environ.get("LD_PRELOAD", ""):
        time.sleep(0.5)
    return os.fork()


def forks():
    """The first child starts CUDA. Its own child only ends."""
    driver.cuda.cuCtxSynchronize()
    if fork() == 0:
        driver.start()
        ordinary()
        if fork() == 0:
            sys.exit()
        assert os.wait()[1] == 0
        fill(seen("after a fork"))
        sys.exit()
    assert os.wait()[1] == 0


def daemons():
    """Threads that go on calling from C while the interpreter frees their states."""
    library = ctypes.CDLL("libpython_caller.so")

    def call_until_exit():
        driver.enter()
        library.call_until_exit(driver.cuda.cuCtxSynchronize)

    driver.start()
    fill(seen("before daemons"))
    for _ in range(3):
        threading.Thread(target=call_until_exit, daemon=True).start()
    library.await_callers(3)


def endless_code():
    """Makes new code for each call, and prints the most memory that it has had, in kB, twice."""
    driver.start()
    template = compile("fill(1)", "", "exec")
    for half in "ab":
        for i in range(ROUNDS):
            exec(template.replace(co_filename=f"/generated/{half}/{i}.py"))
        with open("/proc/self/status") as status:
            print(next(line.split()[1] for line in status if line.startswith("VmHWM")))


globals()[sys.argv[1]]()
