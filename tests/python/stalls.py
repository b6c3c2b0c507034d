"""Stalls in known places, each until a line comes on standard input. Usage: stalls.py SCENARIO"""

import ctypes
import os
import select
import sys
import threading
import time

import driver

PR_SET_NAME = 15


def launch():
    assert driver.cuda.cuLaunchKernel(*driver.LAUNCH) == 0


def load():
    os.read(0, 1)


def leaf(number):
    return number + 1


def numbers():
    for number in range(20):
        yield leaf(number)


def recurse(depth):
    return recurse(depth - 1) if depth else sum(numbers())


def prepare():
    """Its frames come and go far faster than they can be read."""
    end_s = time.monotonic() + 0.1
    while time.monotonic() < end_s:
        for depth in range(8):
            recurse(depth)


def asleep():
    launch()
    load()
    launch()


def busy():
    """Many short stalls, since a long one is sampled ever more seldom."""
    launch()
    while not select.select([sys.stdin], [], [], 0)[0]:
        prepare()
        launch()


def backward():
    """Waits for a thread that is named as PyTorch's, and that is itself inside one long call."""

    def run_pass():
        ctypes.CDLL(None).prctl(PR_SET_NAME, b"pt_autograd_0")
        driver.enter()
        driver.cuda.warpsim_next_duration(ctypes.c_int64(100_000_000))
        launch()
        driver.cuda.cuCtxSynchronize()

    def only_wait():
        driver.enter()
        driver.cuda.cuStreamSynchronize(None)
        finished.wait()

    finished = threading.Event()
    bystander, worker = threading.Thread(target=only_wait), threading.Thread(target=run_pass)
    bystander.start()
    launch()
    worker.start()
    worker.join()
    load()
    finished.set()


driver.start()
print("ready", flush=True)
globals()[sys.argv[1]]()
