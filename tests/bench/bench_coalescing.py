"""How long it takes to work out coalescing from PTX, for the whole `warpline sql` command."""

import json
import sys
import tempfile
from pathlib import Path

from bench import BUILD, ROOT, WARPLINE, figure, finish, measure, skip

from harness import Simulator  # isort: skip
from kernels import BUFFER, nvcc, record_launches  # isort: skip

CASES = ROOT.parent / "shared" / "coalescing"


def analyze(name, at_most_s, rows, *sessions):
    sql = "SELECT count(*) AS n FROM runtime_coalescing_profile WHERE store_basis != 'unavailable'"
    cost = measure(WARPLINE, "sql", *sessions, sql, "--format", "json")
    evaluated = json.loads(cost.stdout)[0]["n"]
    figure(name, cost.seconds, "s", at_most=at_most_s)
    figure("  launches evaluated", evaluated, at_least=rows)


def record_cases(sim):
    """The sessions of the reference launches, whose own client knows how to make them."""
    ptx, client = sim.folder / "cases.ptx", CASES.parent / "checks" / "client.py"
    nvcc("-ptx", "-lineinfo", "-arch=sm_80", CASES / "cases.cu", "-o", ptx)
    cases = json.loads((CASES / "cases.json").read_text())
    return [sim.record(sys.executable, client, ptx, json.dumps(case)).session for case in cases]


def main(sim):
    product = ("product", [64, 64], [32, 32], [BUFFER] * 3 + [2048])
    analyze("A 2048-cubed matrix product", 1, 1, record_launches(sim, [product]).session)
    shapes = [("strided", [n], [256], [BUFFER, BUFFER, 2]) for n in range(1, 3001)]
    analyze("3,000 shapes of one kernel", 5, 3000, record_launches(sim, shapes).session)
    endless = [("hashed_walk", [n], [32], [BUFFER, 2**31 - 1]) for n in range(1, 101)]
    analyze("100 kernels that no budget can finish", 5, 1, record_launches(sim, endless).session)
    if CASES.is_dir():
        sessions = record_cases(sim)
        analyze(f"The {len(sessions)} reference launches", 5, len(sessions), *sessions)
    else:
        print("skipped: the reference launches beside the checkout are absent")


if not (BUILD / "kernels" / "patterns.ptx").exists():
    skip("the test kernels are not built: that needs nvcc")
with tempfile.TemporaryDirectory() as folder:
    main(Simulator(Path(folder)))
finish()
