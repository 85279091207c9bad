"""The pool, concurrent calls, forks and interruption."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import unspool
from support.loops import ENDLESS, parse
from support.models import graph_model, noise
from unspool import system

# Each region reads what other tasks wrote in the last one, so a task that is lost, repeated or late changes the result.
ROTATE = """
func.func @main(%x: memref<?xi64>) -> memref<?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rounds = arith.constant 100 : index
  %one = arith.constant 1 : i64
  %n = memref.dim %x, %c0 : memref<?xi64>
  %a = memref.alloc(%n) : memref<?xi64>
  %b = memref.alloc(%n) : memref<?xi64>
  "memref.copy"(%x, %a) : (memref<?xi64>, memref<?xi64>) -> ()
  %last, %other = scf.for %round = %c0 to %rounds step %c1 iter_args(%from = %a, %to = %b)
      -> (memref<?xi64>, memref<?xi64>) {
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %next = arith.addi %i, %c1 : index
      %j = arith.remui %next, %n : index
      %old = memref.load %from[%i] : memref<?xi64>
      %new = arith.addi %old, %one : i64
      memref.store %new, %to[%j] : memref<?xi64>
      memref.store %one, %from[%i] : memref<?xi64>
    }
    scf.yield %to, %from : memref<?xi64>, memref<?xi64>
  }
  return %last : memref<?xi64>
}"""


@pytest.fixture(scope="module")
def rotate():
    return unspool.compile(parse(ROTATE), threads=3)


def is_right(model, length):
    x = np.arange(length) ** 2
    return np.array_equal(model(x)[0], np.roll(x, 100) + 100)


def test_many_threads_call_one_model(rotate):
    with ThreadPoolExecutor(6) as callers:
        assert all(callers.map(lambda length: is_right(rotate, length), [1, 2, 3, 7, 64, 301] * 50))


def thread_ids():
    return set(os.listdir("/proc/self/task"))


def in_a_child(check):
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(0 if check() else 1), daemon=True)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


def test_a_forked_child_starts_workers_of_its_own(rotate):
    assert is_right(rotate, 50)
    assert in_a_child(lambda: is_right(rotate, 50) and len(thread_ids()) == 3)


def test_idle_workers_fall_asleep_and_wake_again(rotate):
    def switches(thread):
        status = dict(line.split(":", 1) for line in Path(f"/proc/self/task/{thread}/status").read_text().splitlines())
        return int(status["voluntary_ctxt_switches"]) if "sleeping" in status["State"] else None

    def once_asleep():
        workers = sorted(thread_ids() - {str(threading.get_native_id())})
        while None in (counts := [switches(worker) for worker in workers]):
            time.sleep(0.01)
        time.sleep(0.05)
        return counts if counts == [switches(worker) for worker in workers] else once_asleep()

    def check():
        is_right(rotate, 50)
        before = once_asleep()
        return is_right(rotate, 50) and all(new > old for new, old in zip(once_asleep(), before, strict=True))

    assert in_a_child(check)


def test_ctrl_c_stops_an_endless_loop_and_the_model_still_works():
    model = unspool.compile(parse(ENDLESS))

    def check():
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.1)
                model(True)
        return not model(False)[0]

    assert in_a_child(check)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_single_long_kernel(threads):
    """The product would take minutes, and the child is given one."""
    x = np.ones((1, 1, 1 << 23), "f4")
    model = graph_model("y = Conv(x, w)", {"x": x[..., :9], "w": x[..., :3]}, symbolic=True)
    compiled = unspool.compile(model, threads=threads)

    def check():
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            compiled(x, x[..., : 1 << 16])
        except KeyboardInterrupt:
            return compiled(x[..., :9], x[..., :3])[0].tolist() == [[[3] * 7]]
        return False

    assert in_a_child(check)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="this process may use only one processor")
def test_workers_follow_the_affinity_of_their_caller(rotate):
    def check():
        everywhere = os.sched_getaffinity(0)
        for allowed in ({min(everywhere)}, everywhere, {max(everywhere)}):
            os.sched_setaffinity(0, allowed)
            # A worker moves when it takes a seat, and the caller may finish before it does.
            while any(os.sched_getaffinity(int(thread)) != allowed for thread in thread_ids()) or len(thread_ids()) < 3:
                assert is_right(rotate, 20_000)
        return True

    assert in_a_child(check)


def test_one_huge_call_leaves_no_huge_arena():
    model = unspool.compile(
        graph_model("t = Transpose(x) u = Add(x, t) y = CumSum(u, one)", {"x": noise(2, 2)}, {"one": 1}, symbolic=True)
    )

    def held_after(side):
        model(np.zeros((side, side), "f4"))
        (frame,) = model._root.executable._frames
        return frame.context.arena_bytes if frame.context.arena else 0

    assert held_after(100) > 0
    assert held_after(8300) == 0
    assert held_after(8300) > 2**28
    assert 0 < held_after(100) < 2**20


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("", {}, 8),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/my app.slice/b\n", {"my app.slice/cpu.max": "300000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("3:cpu,cpuacct:/x", {"cpu,cpuacct/cpu.cfs_quota_us": "5000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 1),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_the_default_count_respects_affinity_and_quotas(tmp_path, monkeypatch, groups, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert system.processor_count(tmp_path) == expected
