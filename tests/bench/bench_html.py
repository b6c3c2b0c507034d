"""The size of the HTML report of a million operations, and the time that Chromium takes on it."""

import runpy
import statistics
import sys
import tempfile
from pathlib import Path

from bench import ROOT, WARPLINE, figure, finish, measure, skip

# isort: split
from browser import CHROMIUM, chromium, operations_on, settle
from synthetic import irregular_run

OPERATIONS = 1_000_000
CHECKS = ROOT.parent / "shared/checks"

# Reading a pixel makes the browser do the drawing that it had put off.
FRAME_MS = """() => {
    const start = performance.now();
    for (let i = 0; i < 10; i++) {
        page.viewer.draw();
        page.viewer.canvas.getContext("2d").getImageData(0, 0, 1, 1);
    }
    return (performance.now() - start) / 10;
}"""


def repeated_trace(path):
    sys.path.insert(0, str(CHECKS))
    runpy.run_path(str(CHECKS / "speed.py"))["enlarge"](path, OPERATIONS)
    return path


def open_once(browser, path):
    """Opening lasts from the start of navigation, in a new tab, to a drawn timeline."""
    page = browser.new_page(viewport={"width": 1600, "height": 1000})
    page.goto(path.as_uri())
    settle(page)
    seconds = page.evaluate("performance.now() / 1000")
    inspector = page.context.new_cdp_session(page)
    inspector.send("Performance.enable")
    metrics = {m["name"]: m["value"] for m in inspector.send("Performance.getMetrics")["metrics"]}
    result = seconds, metrics["ProcessTime"], page.evaluate(FRAME_MS), operations_on(page)
    page.close()
    return result


def try_out(browser, name, source):
    path = source.with_suffix(".html")
    cost = measure(WARPLINE, "report", source, "--format", "html", "-o", path)
    runs = [open_once(browser, path) for _ in range(3)]
    seconds, cpu_seconds, frame_ms, operations = map(statistics.median, zip(*runs, strict=True))
    figure(f"{name}: operations on the timeline", int(operations), at_least=OPERATIONS)
    figure(f"{name}: file", path.stat().st_size / 1e6, "MB", at_most=10)
    figure(f"{name}: opening, median of 3", seconds, "s", at_most=3)
    figure(f"{name}: CPU time of the tab until then", cpu_seconds, "s")
    figure(f"{name}: one frame of the whole run", frame_ms, "ms")
    figure(f"{name}: writing it", cost.seconds, "s")
    figure(f"{name}: memory to write it", cost.peak_mb, "MB")


if not CHROMIUM:
    skip("Chromium is not installed")
with tempfile.TemporaryDirectory() as work, chromium() as browser:
    try_out(browser, "irregular", irregular_run(Path(work) / "irregular.sqlite", OPERATIONS))
    if CHECKS.is_dir():
        try_out(browser, "repeated trace", repeated_trace(Path(work) / "repeated.sqlite"))
finish()
