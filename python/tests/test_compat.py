"""`tosa_oracle.compat`, against Arm's module in the same process."""

import subprocess
from importlib.resources import files

import graphs
import numpy as np
import pytest
from tosa_oracle import compat

arm = pytest.importorskip("tosa_tools.tosa_reference_model", reason="ARM'S MODULE IS NOT COMPARED")
ARM_FILES = files("tosa_tools")
AS_EXECUTORCH = {
    "verbosity": "MED",
    "initialize_variable_tensor_from_numpy": True,
    "debug_mode": None,
}


def binary(graph, folder):
    (folder / "graph.json").write_bytes(graph)
    flatc = [ARM_FILES / "bin" / "flatc", "--binary", ARM_FILES / "bin" / "tosa.fbs", "graph.json"]
    subprocess.run(flatc, cwd=folder, check=True)
    return (folder / "graph.tosa").read_bytes()


def seen(module, graph, inputs, **options):
    outputs, status = module.run(graph, inputs, **options)
    return status.name, int(status), [(y.dtype.str, y.shape, y.tobytes()) for y in outputs]


@pytest.mark.parametrize("shape", [(1, 1, 8, 8), (8, 8), (64,)])
def test_a_network(shape):
    graph = (graphs.DIGITS / "model.tosa").read_bytes()
    inputs = [np.load(graphs.DIGITS / "input-0.npy").reshape(shape)]
    assert seen(compat, graph, inputs, **AS_EXECUTORCH) == seen(arm, graph, inputs, **AS_EXECUTORCH)


@pytest.mark.parametrize(
    ("type_", "dtype"),
    [
        ("BOOL", "?"),
        ("INT8", "u1"),
        ("INT64", "i8"),
        ("FP16", "f2"),
        ("BF16", "u2"),
        ("FP8E4M3", "u1"),
        ("FP8E5M2", "u1"),
    ],
)
def test_each_type_comes_and_goes_as_with_arm(type_, dtype, tmp_path):
    graph, inputs = (
        binary(graphs.identity(type_, [2, 2]), tmp_path),
        [np.array([[0, 57], [60, 3]], dtype)],
    )
    assert seen(compat, graph, inputs) == seen(arm, graph, inputs)


def test_variables_start_from_the_graph_in_every_call():
    for _ in range(2):
        outputs, _ = compat.run(graphs.accumulator(), [np.ones(1, np.float32)], **AS_EXECUTORCH)
        assert outputs[0] == 101


def test_variables_without_a_value_start_from_zero():
    graph = graphs.accumulator(start=None)
    assert compat.run(graph, [np.ones(1, np.float32)], **AS_EXECUTORCH)[0][0] == 1
    assert compat.run(graph, [np.ones(1, np.float32)])[1] == compat.GraphStatus.TOSA_UNPREDICTABLE


def test_an_overflow_is_unpredictable_and_logged(tmp_path, caplog):
    graph = binary(graphs.sub(shape=[1]), tmp_path)
    inputs = [np.array([-(2**31)], np.int32), np.array([1], np.int32)]
    assert (
        seen(compat, graph, inputs)[:2] == seen(arm, graph, inputs)[:2] == ("TOSA_UNPREDICTABLE", 1)
    )
    assert "sub.no_overflow" in caplog.text


def test_precise_mode_gives_fp64():
    outputs, _ = compat.run(graphs.single("EXP", "x", "FP32", [1]), [np.float32(1)], precise_mode=1)
    assert outputs[0].tolist() == [np.e]


@pytest.mark.parametrize(
    ("graph", "shapes", "message"),
    [
        (b"not a graph", [], "graph|tosa|TOSA"),
        (graphs.sub("INT8"), [(2, 3)] * 2, "sub.supported_types"),
        (graphs.sub(), [(2, 3)], "but 1 were given"),
        (graphs.sub(), [(2, 3), (7,)], r"shape \[7\]"),
        (graphs.sub(), [(2, 3), (3, 2)], r"shape \[3, 2\]"),
    ],
)
def test_a_bad_graph_count_or_size_is_a_value_error(graph, shapes, message):
    with pytest.raises(ValueError, match=message):
        compat.run(graph, [np.zeros(shape, np.int32) for shape in shapes])


def test_a_graph_is_prepared_once_and_never_taken_for_another(monkeypatch):
    loads, load = [], compat.load
    monkeypatch.setattr(compat, "load", lambda *a, **k: loads.append(a) or load(*a, **k))
    graph = bytearray(graphs.accumulator() + b" " * 100_000)
    one = [np.ones(1, np.float32)]
    assert [compat.run(graph, one)[0][0] for _ in range(3)] == [101] * 3 and len(loads) == 1
    # The same length and nearly the same bytes, in the same object.
    graph[:] = graph.replace(b"200, 66", b"202, 66")
    assert compat.run(graph, one)[0][0] == 102
