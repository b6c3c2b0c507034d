"""`warpline top`, in a real terminal and as a snapshot."""

import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from harness import TIMEOUT_S, WARPLINE, warpline
from synthetic import MS, PENDING, REFUSED, US, session, training_loop


class Terminal:
    """A tmux server of its own, whose one pane runs `top` and then says how it ended."""

    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *words):
        command = ["tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *map(str, words)]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def start(self, *words, width=110, height=30, shell="{}"):
        top = shlex.join(map(str, [WARPLINE, "top", "--interval", "100ms", *words]))
        script = f"trap : INT; export LC_ALL=C.UTF-8; {shell.format(top)}; echo status $?; exec cat"
        self.tmux("new-session", "-d", "-x", width, "-y", height, "sh", "-c", script)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def await_screen(self, *patterns, without="(?!)"):
        deadline_s = time.monotonic() + TIMEOUT_S
        while True:
            screen = self.tmux("capture-pane", "-p")
            found = all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns)
            if found and not re.search(without, screen, re.MULTILINE):
                return screen
            assert time.monotonic() < deadline_s, f"no {patterns} in\n{screen}"
            time.sleep(0.05)


@pytest.fixture
def terminal(tmp_path):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


def play(run, launches):
    run.process.stdin.write(f"{launches}\n")
    run.process.stdin.flush()


def calls(kernel, count):
    """Its row, with or without a load before the count."""
    return rf"^{kernel} +(\S*[%-] +)?{count:,}( |$)"


def fields(text, first):
    (line,) = [line for line in text.splitlines() if line.startswith(first)]
    return re.split(" {2,}", line)


@pytest.mark.parametrize("timing", ["all", "sampled", "off"])
def test_counts_follow_a_running_job_in_every_timing_mode(sim, terminal, timing):
    run = sim.start("rounds", "rounds", WARPLINE_TIMING=timing)
    terminal.start(run.output)
    play(run, 1500)
    terminal.await_screen(
        calls("small", 1500), r"^rounds \d+ +running .* 50.0 MB", r"^memcpy HtoD +1.00 MB"
    )
    play(run, 700)
    screen = terminal.await_screen(calls("small", 2200), calls("large", 2), "HtoD +2.00 MB")
    assert ("busy" in screen) <= (timing != "off")
    run.finish()
    terminal.await_screen("1 session: 1 ended", calls("small", 2200))


def test_sessions_appear_and_are_marked_when_they_end_or_die(sim, terminal, tmp_path):
    folder = tmp_path / "job"
    folder.mkdir()
    terminal.start(folder)
    terminal.await_screen("waiting for a session")
    ranks = [
        sim.start("rounds", "rounds", WARPLINE_OUTPUT=folder, RANK=rank, WORLD_SIZE=3)
        for rank in range(3)
    ]
    for rank, run in enumerate(ranks):
        play(run, 10**rank)
    terminal.await_screen("3 sessions: 3 running", calls("small", 111))
    ranks[0].finish()
    ranks[1].process.kill()
    ranks[1].finish(None)
    terminal.await_screen("rank 0 +ended", "rank 1 +killed", "rank 2 +running", calls("small", 111))
    terminal.press("Tab", "Tab")
    terminal.await_screen("rank 1", calls("small", 10), without="rank [02]")


def test_a_hung_kernel_is_the_oldest_unfinished_operation(sim, terminal):
    run = sim.start("rounds", "rounds")
    terminal.start(run.output)
    play(run, 5)
    terminal.await_screen("Oldest unfinished: none", calls("small", 5))
    play(run, "")
    terminal.await_screen(
        r"^Oldest unfinished: stuck, for [\d.]+ s, in rounds", "^Longest open call: cuCtxSync"
    )


def test_counts_stay_exact_while_rows_are_folded_away(sim, terminal):
    run = sim.start("rounds", "rounds", WARPLINE_MAX_SIZE="4MB", WARPSIM_LOG=None)
    terminal.start(run.output)
    for done in range(1, 4):
        play(run, 50_000)
        terminal.await_screen(calls("small", done * 50_000), calls("large", done))
    run.finish()
    assert run.value("SELECT count(*) FROM operations") < 100_000
    terminal.await_screen("1 ended", calls("small", 150_000), "HtoD +3.00 MB")


def test_a_change_to_the_file_is_never_held_up_and_is_read_rightly(terminal, tmp_path):
    """Without a log, a commit needs every reader gone."""
    path = tmp_path / "a.sqlite"
    with session(path, source="recorded", clean_exit=0, end_ns=9 * MS) as s:
        s.operation("slow", None, None, call=(0, US), flags=PENDING)
        s.operation("quick", MS, MS)
    with closing(sqlite3.connect(path, timeout=TIMEOUT_S, isolation_level=None)) as database:
        database.execute(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 199999)"
            " INSERT INTO operations (activity_id, call_ns, start_ns, duration_ns, flags, result)"
            " SELECT 2, i, i, 1000000, 0, 0 FROM n"
        )
        terminal.start(path)
        terminal.await_screen(calls("quick", 200_000), "unfinished: slow, for 9.00 ms")
        database.executescript(
            "BEGIN; DELETE FROM operations WHERE id BETWEEN 2 AND 140001;"
            "INSERT INTO operation_rollups (activity_id, start_ns, end_ns, calls, bytes,"
            " timed_bytes, timed_calls, total_ns) VALUES (2, 0, 1, 140000, 0, 0, 140000, 14e10);"
            "UPDATE operations SET flags = 0, start_ns = 0, duration_ns = 7000000 WHERE id = 1;"
            "COMMIT"
        )
    terminal.await_screen(
        "unfinished: none", calls("quick", 200_000) + " *200 s", "^slow .* 7.00 ms"
    )


@pytest.fixture
def many_kernels(tmp_path):
    with session(tmp_path / "many.sqlite") as s:
        for k in range(60):
            for i in range(k + 1):
                s.operation(f"kernel_{k:02}", (k * 60 + i) * MS, 1_000_000 // (k + 1) ** 2)
    return tmp_path / "many.sqlite"


def test_keys_sort_scroll_pause_and_quit(terminal, many_kernels):
    terminal.start(many_kernels)
    terminal.await_screen(r"^kernel .*\nkernel_00", r"^and \d+ more")
    terminal.press("s", "s")
    terminal.await_screen(r"^kernel .*\nkernel_59", r"sort \(calls\)")
    terminal.press("Down", "Down", "p")
    terminal.await_screen(r"^kernel .*\nkernel_57", "PAUSED")
    terminal.press(*["NPage"] * 9)
    terminal.await_screen("^kernel_00")
    terminal.press("q")
    terminal.await_screen("status 0", without="kernel")


def test_the_layout_follows_the_terminal_down_to_any_size(terminal, many_kernels):
    terminal.start(many_kernels, width=30, height=14, shell="COLUMNS=80 LINES=24 {}")
    terminal.await_screen(r"^app +ended +\S+% +0$", r"^kernel_00 +1 +1.00 ms$", without="mean")
    for width, height in [(2, 1), (9, 4), (120, 70)]:
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.await_screen("wa")
    terminal.await_screen("mean", "^kernel_59", without="more")


def test_it_runs_with_no_input_and_an_interrupt_restores_the_terminal(terminal, many_kernels):
    terminal.start(many_kernels, shell="{} </dev/null")
    terminal.await_screen("kernel_00")
    terminal.press("C-c")
    terminal.await_screen("status", without="kernel")


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_draw_gets_a_snapshot(terminal, tmp_path, kind):
    terminal.start(training_loop(tmp_path / "a.sqlite"), shell=f"TERM={kind} {{}}")
    terminal.await_screen(calls("backward", 10), "status 0")


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_wide_names_are_drawn_in_line_in_any_locale(terminal, tmp_path, locale):
    with session(tmp_path / "a.sqlite") as s:
        s.operation("卷积前向传播", 0, MS)
        s.operation("twelve_chars", MS, MS)
    terminal.start(tmp_path / "a.sqlite", shell=f"LC_ALL={locale} {{}}")
    screen = terminal.await_screen("^卷积前向传播 .*ms$", "^twelve_chars .*ms$")
    wide, narrow = (re.search(f"{name}(.*)", screen)[1] for name in ("传播", "_chars"))
    assert wide == narrow


def test_names_cannot_drive_the_terminal(terminal, tmp_path):
    with session(tmp_path / "a.sqlite", command="\x1b[2Japp", host="h\x07") as s:
        s.operation("\x1b]0;title\x07%s%n", 0, MS)
        s.operation("größe", MS, MS)
    terminal.start(tmp_path / "a.sqlite")
    terminal.await_screen(re.escape(r"\x1b]0;title\x07%s%n"), re.escape(r"\x1b[2Japp"), "größe")
    assert "\x1b" not in warpline("top", tmp_path / "a.sqlite").stdout


@pytest.mark.address
def test_a_snapshot_gives_the_union_of_busy_time_and_exact_totals(tmp_path):
    with session(tmp_path / "a.sqlite") as s:
        s.operation("a", 0, 4 * MS, stream=1)
        s.operation("b", 2 * MS, 3 * MS, stream=2)
        s.operation("b", None, None, call=(0, US), flags=REFUSED, result=1)
        s.copy(9 * MS, MS, 20_000_000)
        s.add("memory_levels", device=0, time_ns=0, live_bytes=7000, peak_bytes=9000)
    text = warpline("top", tmp_path, tmp_path / "a.sqlite").stdout
    assert fields(text, "app") == ["app", "ended", "60%", "7.00 kB", "0", "9.00 kB", "10.0 ms"]
    assert fields(text, "b ") == ["b", "1", "3.00 ms", "3.00 ms"]
    assert fields(text, "memcpy") == ["memcpy HtoD", "20.0 MB", "1", "1.00 ms", "20.0"]


def test_a_script_is_named_whole_although_it_has_a_space(tmp_path):
    with session(tmp_path / "a.sqlite", command="python my runs/a b.py") as s:
        for position, text in enumerate(["python", "my runs/a b.py"]):
            s.add("command_arguments", position=position, text=text)
        s.operation("k", 0, MS)
    assert fields(warpline("top", tmp_path).stdout, "a b.py")[:2] == ["a b.py", "ended"]


def test_a_file_that_has_only_just_appeared_is_running(tmp_path):
    with session(tmp_path / "a.sqlite", source="recorded", clean_exit=None):
        pass
    assert "1 running" in warpline("top", tmp_path).stdout


def test_figures_from_a_sample_are_marked_as_estimates(tmp_path):
    with session(tmp_path / "a.sqlite", timing_mode="sampled", end_ns=40 * MS) as s:
        s.operation("k", 0, MS)
        row = {"start_ns": 0, "end_ns": 40 * MS, "bytes": 0, "timed_bytes": 0, "timed_calls": 0}
        s.add("operation_rollups", activity_id=1, calls=9, **row)
    text = warpline("top", tmp_path).stdout
    assert (fields(text, "process")[2], fields(text, "app")[2]) == ("~busy", "25%")
    assert fields(text, "k ") == ["k", "10", "10.0 ms", "1.00 ms", "10%"]


@pytest.mark.address
def test_bad_input_is_named_and_good_sessions_are_still_shown(tmp_path):
    assert "no sessions" in warpline("top", tmp_path, status=2).stderr
    assert "gone: No such file" in warpline("top", tmp_path / "gone", status=2).stderr
    assert "--interval" in warpline("top", tmp_path, "--interval", "0", status=2).stderr
    training_loop(tmp_path / "good.sqlite")
    (tmp_path / "bad.sqlite").write_text("not a database")
    done = warpline("top", tmp_path, status=2)
    assert "bad.sqlite: not a warpline session" in done.stderr
    assert re.search(calls("backward", 10), done.stdout, re.MULTILINE)
