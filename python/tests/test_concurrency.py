"""Threads, forks and Ctrl-C. What could hang runs in a process of its own."""

import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graphs
import numpy as np
import pytest
import tosa_oracle
from numpy.testing import assert_array_equal

PRELUDE = """
import os, signal, sys, threading, time
import graphs, numpy as np, tosa_oracle
def press_ctrl_c():
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        work()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def run_script(body, *arguments):
    """What the script prints. The timeout only tells a hang from an end."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(body), *map(str, arguments)]
    done = subprocess.run(
        command,
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=120,
        # A background job inherits the order to ignore it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_threads_share_a_graph():
    model = tosa_oracle.load(graphs.matmul(96))

    def square(seed):
        x = np.random.default_rng(seed).integers(-8, 8, (1, 96, 96)).astype(np.float32)
        assert_array_equal(model.run([x, x])[0], x @ x)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(square, range(120)))


def test_threads_take_turns_with_variables():
    model = tosa_oracle.load(graphs.accumulator())
    with ThreadPoolExecutor(6) as pool:
        totals = pool.map(lambda _: model.run(np.ones(1, np.float32))[0].item(), range(600))
    assert sorted(totals) == list(range(101, 701))


ENDLESS = "model = tosa_oracle.load(graphs.loop(), max_iterations=2**63)"


@pytest.mark.parametrize(
    ("setup", "call"),
    [
        (ENDLESS, "model.run(np.True_)"),
        (f"{ENDLESS}; model.run(np.False_)", "model.run(np.True_)"),
        (ENDLESS, "tosa_oracle.verify(model, np.True_, np.False_)"),
        (ENDLESS, "tosa_oracle.diagnose(model, np.True_)"),
        (
            "model = tosa_oracle.load(graphs.matmul(4096), executor='reference')",
            "model.run([np.ones((1, 4096, 4096), np.float32)] * 2)",
        ),
        (
            "",
            "tosa_oracle.diagnose(graphs.chain(), np.ones(64, 'f4'), lambda *_: time.sleep(999))",
        ),
        ("", "tosa_oracle.test(sys.argv[1], lambda *_: time.sleep(999))"),
        ("", "tosa_oracle.test(sys.argv[1], 'sh -c \"sleep 999\" {desc}')"),
        ("", "tosa_oracle.generate(sys.argv[2], graphs=100_000)"),
    ],
    ids=[
        "first run",
        "later run",
        "verify",
        "diagnose",
        "one long node",
        "diagnosed callable",
        "callable",
        "command",
        "generate",
    ],
)
def test_ctrl_c_interrupts(setup, call, suite, tmp_path):
    # The signal comes from another thread, which runs only if the call has released the GIL.
    script = f"""
        {setup}
        press_ctrl_c()
        try:
            {call}
        except KeyboardInterrupt:
            print(tosa_oracle.load(graphs.accumulator()).run(np.ones(1, np.float32))[0].item())
    """
    assert run_script(script, suite, tmp_path) == "101.0\n"


def test_a_child_is_forked_while_other_threads_run_the_graphs(suite, tmp_path):
    script = """
        product, x = tosa_oracle.load(graphs.matmul(128), threads=3), np.ones((1, 128, 128), "f4")
        counter, one = tosa_oracle.load(graphs.accumulator(1 << 14)), np.ones(1 << 14, "f4")
        def keep_running(model, inputs):
            while True:
                model.run(inputs)
        counter.run(one)
        tosa_oracle.generate(sys.argv[2] + "/parent", graphs=1)
        for work in [(product, [x, x]), (counter, one)]:
            threading.Thread(target=keep_running, args=work, daemon=True).start()
        def check():
            assert (product.run([x, x])[0] == 128).all()
            before = counter.get_state()["total"]
            assert before[0] > 100 and (counter.run(one)[0] == before + 1).all()
        for _ in range(40):
            in_child(check)
        in_child(lambda: tosa_oracle.generate(sys.argv[2] + "/child", graphs=1))
        in_child(lambda: tosa_oracle.test(sys.argv[1]).assert_passed())
        print("done")
    """
    assert run_script(script, suite, tmp_path) == "done\n"


def test_a_child_is_refused_its_parents_opencl():
    script = """
        try:
            model = tosa_oracle.load(graphs.DIGITS, executor="opencl")
        except tosa_oracle.ExecutorError:
            sys.exit()
        def check():
            try:
                model.run(model.stored_inputs())
            except tosa_oracle.ExecutorError as error:
                print(error, flush=True)
        in_child(check)
        print("done")
    """
    if not (printed := run_script(script)):
        pytest.skip("OPENCL AFTER A FORK IS NOT TESTED: there is no device")
    assert "spawn" in printed


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_ctrl_c_ends_a_long_node_and_does_not_just_leave_it():
    script = """
        model = tosa_oracle.load(graphs.matmul(8192), executor="reference")
        x, threads = np.ones((1, 8192, 8192), "f4"), lambda: len(os.listdir("/proc/self/task"))
        before = threads()
        def press_once_running():
            while threads() < before + 2:
                time.sleep(0.01)
            time.sleep(0.3)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=press_once_running).start()
        try:
            model.run([x, x])
        except KeyboardInterrupt:
            while threads() > before:
                time.sleep(0.01)
            print("ended")
    """
    assert run_script(script) == "ended\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_running_out_of_memory_is_an_exception():
    script = """
        import resource
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (600 << 20),) * 2)
        x = np.ones((1, 512, 512), "f4")
        assert (tosa_oracle.load(graphs.matmul(512), threads=1024).run([x, x])[0] == 512).all()
        column, row = np.ones((1 << 18, 1), "i4"), np.ones((1, 1 << 18), "i4")
        shapes = {"a": column.shape, "b": row.shape, "y": (1 << 18, 1 << 18)}
        tensors = [graphs.tensor(name, "INT32", shape) for name, shape in shapes.items()]
        nodes = [graphs.node("SUB", ["a", "b"], ["y"])]
        huge = graphs.file(graphs.block("main", tensors, nodes, ["a", "b"], ["y"]))
        for options in [{}, {"max_memory": 2**50}, {"max_memory": 2**50, "executor": "reference"}]:
            try:
                tosa_oracle.load(huge, level="none", **options).run([column, row])
            except tosa_oracle.LimitError as error:
                print(str(error).split()[:3])
    """
    refused, ran_out = "['the', 'tensors', 'need']\n", "['out', 'of', 'memory:']\n"
    assert run_script(script) == refused + 2 * ran_out
