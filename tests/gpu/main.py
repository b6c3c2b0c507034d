"""Checks the recorder on a GPU, and writes one result file. With no GPU it uses the simulator."""

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from checks import all_checks
from judge import Verdict, summarise
from machine import HERE, Failure, Machine, Skip


def parse_arguments():
    build = os.environ.get("WARPLINE_BUILD", HERE.parents[1] / "build")
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.json"))
    parser.add_argument("--build", type=Path, default=build, help="a finished build")
    parser.add_argument("--only", default="", help="run the checks whose names hold this text")
    parser.add_argument("--seconds", type=float, default=450, help="time for all the checks")
    parser.add_argument("--simulator", action="store_true", help="even if there is a GPU")
    options = parser.parse_args()
    if not (options.build / "gpu/assumptions").exists():
        parser.error(f"{options.build} is not a finished build: run scripts/build")
    return options


def find_device(machine, use_simulator):
    """Describes the device, falling back to the simulator."""
    why_not = "asked for"
    if not use_simulator:
        try:
            run = machine.probe("assumptions", "device")
        except Failure as failure:
            why_not, use_simulator = str(failure), True
    if use_simulator:
        machine.variables["LD_LIBRARY_PATH"] = str(machine.build / "simulator")
        run = machine.probe("assumptions", "device")
    name = run.output.splitlines()[0]
    has_gpu = "simulated" not in name
    return {
        "name": name,
        "is_gpu": has_gpu,
        "why_no_gpu": None if has_gpu else why_not,
    } | run.observed


def attempt(check, machine):
    try:
        return check(machine)
    except Skip as reason:
        return Verdict("skipped", str(reason))
    except Exception as failure:  # Time on a GPU is scarce: one broken check must not end the rest.
        return Verdict("failed", f"{type(failure).__name__}: {failure}")


def main():
    options = parse_arguments()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        machine = Machine(options.build.resolve(), Path(folder), options.seconds)
        device = find_device(machine, options.simulator)
        print(f"Device: {device['name']}" + ("" if device["is_gpu"] else ". No GPU is measured."))
        result, verdicts = {"device": device, "finished": False, "checks": []}, []
        for name, check in all_checks(device["is_gpu"]):
            if options.only not in name:
                continue
            start_s = time.monotonic()
            verdict = attempt(check, machine)
            seconds = round(time.monotonic() - start_s, 1)
            print(f"{verdict.status:9}{name}  {verdict.detail[:300]}".rstrip(), flush=True)
            verdicts.append(verdict)
            result["checks"].append({"name": name, "seconds": seconds} | asdict(verdict))
            options.output.write_text(json.dumps(result, indent=1))
    line, status = summarise(verdicts)
    options.output.write_text(json.dumps(result | {"finished": True, "summary": line}, indent=1))
    print(f"Wrote {options.output}\n{line}")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, Skip, OSError) as problem:
        print(f"gpu-check: {problem}", file=sys.stderr)
        sys.exit(2)
