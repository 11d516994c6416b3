"""Loading graphs and running them."""

import pickle
import random
import shutil
import warnings

import graphs
import ml_dtypes
import numpy as np
import pytest
import tosa_oracle
from numpy.testing import assert_allclose, assert_array_equal
from tosa_oracle import BlockScaled, InputError, TensorInfo, load

A = np.arange(6, dtype=np.int32).reshape(2, 3) * 10
B = np.arange(6, dtype=np.int32).reshape(2, 3)
DIGITS_FILE = graphs.DIGITS / "model.tosa"


@pytest.mark.parametrize("executor", ["reference", "cpu", "opencl"])
@pytest.mark.parametrize(
    "source",
    [
        graphs.DIGITS,
        str(DIGITS_FILE),
        DIGITS_FILE.read_bytes(),
        memoryview(DIGITS_FILE.read_bytes()),
    ],
    ids=["folder", "file", "bytes", "memoryview"],
)
def test_a_network_gives_its_stored_output(source, executor):
    try:
        model = load(source, executor=executor)
    except tosa_oracle.ExecutorError as error:
        pytest.skip(f"THE OPENCL EXECUTOR IS NOT TESTED: {error}")
    (scores,) = model.run(np.load(graphs.DIGITS / "input-0.npy"))
    assert_array_equal(scores, np.load(graphs.DIGITS / "expected-0.npy"), strict=True)
    assert model.fallback_nodes == []


def test_the_environment_chooses_the_executor(monkeypatch):
    monkeypatch.setenv("TOSA_ORACLE_EXECUTOR", "abacus")
    with pytest.raises(InputError, match="abacus"):
        load(graphs.sub())
    load(graphs.sub(), executor="cpu")


def test_inputs_and_outputs_go_by_position_or_name():
    model = load(graphs.sub())
    assert model.inputs == (TensorInfo("a", "int32", (2, 3)), TensorInfo("b", "int32", (2, 3)))
    assert_array_equal(model.run([A, B])[0], A - B, strict=True)
    outputs = pickle.loads(pickle.dumps(model.run({"b": B, "a": A})))
    assert_array_equal(outputs["y"], A - B, strict=True)
    with pytest.raises(KeyError, match="'y'"):
        outputs["z"]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        read_only,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
        lambda a: a.astype(">i4"),
        lambda a: np.broadcast_to(a[0, 1], a.shape),
        lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    ],
    ids=["fortran", "read-only", "strided", "reversed", "big-endian", "broadcast", "misaligned"],
)
def test_any_layout_works_and_is_left_alone(layout):
    given = layout(A)
    before = given.copy()
    assert_array_equal(load(graphs.sub()).run([given, B])[0], before - B)
    assert_array_equal(given, before)


def test_an_output_shares_nothing():
    model = load(graphs.identity("INT32", [2, 3]))
    (first,) = model.run(A)
    first += 1
    assert A[0, 0] == 0
    assert_array_equal(model.run(A)[0], A)


@pytest.mark.parametrize(
    ("inputs", "kind", "message"),
    [
        ([A], InputError, r"2 inputs \('a', 'b'\), but 1"),
        ({"a": A}, InputError, "no array is given for input 'b'"),
        ({"a": A, "b": B, "c": B}, InputError, "no input 'c'"),
        ([A, B.T], InputError, r"input 'b'.*\[3, 2\].*\[2, 3\]"),
        ([A, B.astype(np.float32)], InputError, "input 'b'.*float32.*int32"),
        ([A, B.astype(object)], InputError, "input 'b'.*object"),
        ([A, B.astype("S4")], InputError, "input 'b'.*S4"),
        ([A, np.broadcast_to(np.int32(0), [1 << 20] * 3)], InputError, "1048576"),
        ([A, B.tolist()], TypeError, "input 'b'.*list"),
        ([A, None], TypeError, "input 'b'.*NoneType"),
        ("ab", TypeError, "not str"),
        (None, TypeError, "not NoneType"),
    ],
)
def test_wrong_inputs_are_named(inputs, kind, message):
    with pytest.raises(kind, match=message):
        load(graphs.sub()).run(inputs)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"threads": 0}, InputError, "threads must be from 1"),
        ({"threads": "2"}, TypeError, "threads must be an integer"),
        ({"level": "16k"}, InputError, "8k or none"),
        ({"max_memory": 1}, tosa_oracle.LimitError, "limit"),
        ({"intermediates": ["z"]}, InputError, "no tensor 'z'"),
        ({"intermediates": [1]}, TypeError, "intermediates"),
        ({"excutor": "cpu"}, TypeError, "excutor"),
    ],
)
def test_wrong_options_are_named(options, kind, message):
    with pytest.raises(kind, match=message):
        load(graphs.sub(), **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        load(tmp_path / "absent.tosa")
    assert caught.value.filename == str(tmp_path / "absent.tosa")
    with pytest.raises(TypeError, match="path or bytes"):
        load(3)


def test_damaged_bytes_give_a_result_or_one_of_our_exceptions():
    whole, dice = DIGITS_FILE.read_bytes(), random.Random(1)
    for size in (0, 3, 100, len(whole) // 2):
        with pytest.raises(tosa_oracle.FormatError):
            load(whole[:size])
    refused = 0
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[dice.randrange(len(whole))] ^= dice.randrange(1, 256)
        try:
            model = load(damaged, max_memory=1 << 24)
            model.run(model.random_inputs())
        except tosa_oracle.Error:
            refused += 1
    assert 0 < refused < 500


def test_the_file_may_be_overwritten_after_loading(tmp_path):
    path = shutil.copy(DIGITS_FILE, tmp_path / "model.tosa")
    model = load(path, executor="reference")
    path.write_bytes(b"")
    (scores,) = model.run(np.load(graphs.DIGITS / "input-0.npy"))
    assert_array_equal(scores, np.load(graphs.DIGITS / "expected-0.npy"))


def test_faults_carry_their_rule_even_between_processes():
    with pytest.raises(tosa_oracle.IllegalGraphError) as illegal:
        load(graphs.sub("INT8"))
    assert illegal.value.rule == "sub.supported_types"
    with pytest.raises(tosa_oracle.UnpredictableError, match=r"\[0, 1\]") as unpredictable:
        load(graphs.sub()).run([np.full((2, 3), -(2**31), np.int32), B])
    copy = pickle.loads(pickle.dumps(unpredictable.value))
    assert (copy.rule, copy.op, copy.output) == ("sub.no_overflow", "SUB", "y")
    assert str(copy) == str(unpredictable.value)


def test_an_endless_loop_meets_the_limit():
    with pytest.raises(tosa_oracle.LimitError, match="10 iterations"):
        load(graphs.loop(), max_iterations=10).run(np.True_)


@pytest.mark.parametrize(
    ("type_", "dtype"),
    [
        ("FP16", np.float16),
        ("BF16", ml_dtypes.bfloat16),
        ("FP8E4M3", ml_dtypes.float8_e4m3fn),
        ("FP8E5M2", ml_dtypes.float8_e5m2),
    ],
)
def test_small_floats_have_the_values_of_ml_dtypes(type_, dtype):
    x = np.array([-1.5, 0.0, 0.1, 3.0]).astype(dtype)
    assert_array_equal(load(graphs.identity(type_, [4])).run(x)[0], x, strict=True)
    (precise,) = load(graphs.identity(type_, [4]), precise=True).run(x)
    assert_array_equal(precise, x.astype(np.float64), strict=True)


def test_raw_codes_are_taken_but_not_another_format():
    model = load(graphs.identity("FP8E4M3", [2]))
    x = np.array([1.5, -2.0]).astype(ml_dtypes.float8_e4m3fn)
    for raw in (np.uint8, "V1"):
        assert_array_equal(model.run(x.view(raw))[0], x, strict=True)
    for other in (ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fnuz, ml_dtypes.int4):
        with pytest.raises(InputError, match="float8_e4m3fn\\) is needed"):
            model.run(x.view(other))


def test_narrow_integers_must_be_in_range():
    model = load(graphs.identity("INT4", [2]))
    assert model.run(np.array([-8, 7], ml_dtypes.int4))[0].tolist() == [-8, 7]
    with pytest.raises(InputError, match=r"input 'x'.*\[1\] is no int4"):
        model.run(np.array([0, 8], np.int8))


@pytest.mark.parametrize(
    ("type_", "dtype"),
    [
        ("FP4E2M1", ml_dtypes.float4_e2m1fn),
        ("FP6E2M3", ml_dtypes.float6_e2m3fn),
        ("FP6E3M2", ml_dtypes.float6_e3m2fn),
        ("FP8E4M3", ml_dtypes.float8_e4m3fn),
        ("MXINT8", np.int8),
    ],
)
def test_block_scaled_tensors_are_values_and_scales(type_, dtype):
    graph = graphs.identity(type_, [64], scale_type="FP8UE8M0", block_shape="BLOCK_SHAPE_32")
    values = np.resize([-3.0, 0.0, 1.0, 6.0], 64).astype(dtype)
    x = BlockScaled(values, np.array([0.25, 8.0]).astype(ml_dtypes.float8_e8m0fnu))
    (y,) = load(graph).run(x)
    assert (y.values.dtype, y.scales.dtype) == (dtype, x.scales.dtype)
    assert (y.values.tobytes(), y.scales.tobytes()) == (values.tobytes(), x.scales.tobytes())

    precise = load(graph, precise=True)
    for given in (x, precise.run(x)[0]):
        (y,) = precise.run(given)
        unit = 1 / 64 if type_ == "MXINT8" else 1
        assert_array_equal(y.values, values.astype(np.float64) * unit, strict=True)
        assert y.scales.tolist() == [0.25, 8.0]
    with pytest.raises(TypeError, match="BlockScaled"):
        precise.run(values)
    with pytest.raises(InputError, match=r"scales of shape \[2\]"):
        precise.run(BlockScaled(values, x.scales[:1]))


def test_precise_mode_rounds_nothing_and_intermediates_follow_the_outputs():
    x = np.linspace(-2, 1, 64, dtype=np.float32)
    outputs = load(graphs.chain(), precise=True, intermediates=True).run(x)
    assert outputs.names == ("y", "x", "e", "s")
    wide = x.astype(np.float64)
    assert_allclose(outputs["s"], np.exp(wide) + wide, atol=1e-15, rtol=0)
    assert load(graphs.chain(), intermediates="e").run(x).names == ("y", "e")
    with pytest.raises(InputError, match="float64"):
        load(graphs.chain()).run(wide)


def test_unknown_dimensions_follow_the_inputs():
    folder = graphs.ROOT / "tests" / "data" / "dynamic_fp32"
    model = load(folder)
    assert model.inputs[0].shape == (None, 3, None, None)
    for test in (folder, folder / "size-1", folder / "size-2"):
        (y,) = model.run(np.load(test / "input-0.npy"))
        assert_array_equal(y, np.load(test / "arm-output-0.npy"), strict=True)
    with pytest.raises(InputError, match=r"\[\?, 3, \?, \?\]"):
        model.run(np.zeros((2, 4, 2, 2), np.float32))


def test_variables_outlast_a_run():
    model, one = load(graphs.accumulator()), np.ones(1, np.float32)
    assert [model.run(one)[0].item() for _ in range(2)] == [101, 102]
    saved = model.get_state()
    model.reset_state()
    assert model.run(one)[0] == 101
    model.set_state(saved)
    assert model.run(one)[0] == 103
    with pytest.raises(InputError, match="no variable 'sum'"):
        model.set_state({"total": one, "sum": one})
    assert model.get_state()["total"] == 103


def test_a_pickled_model_needs_no_file_to_run(tmp_path):
    shutil.copytree(graphs.DIGITS, tmp_path / "digits")
    model = load(tmp_path / "digits", executor="reference")
    pickled, inputs = pickle.dumps(model), model.stored_inputs()
    assert_array_equal(pickle.loads(pickled).stored_inputs()[0], inputs[0])
    shutil.rmtree(tmp_path / "digits")
    copy = pickle.loads(pickled)
    assert (copy.inputs, copy.outputs, repr(copy)) == (model.inputs, model.outputs, repr(model))
    assert_array_equal(copy.run(inputs)[0], model.run(inputs)[0])


def test_a_pickled_model_keeps_its_options_and_variables():
    model = load(graphs.accumulator(), precise=True, intermediates=["old"])
    model.run(np.ones(1, np.float32))
    copy = pickle.loads(pickle.dumps(model))
    outputs = copy.run(np.ones(1, np.float32))
    assert (outputs.names, outputs["y"].dtype) == (("y", "old"), np.float64)
    assert (outputs["y"], outputs["old"], model.get_state()["total"]) == (102, 101, 101)
    copy.reset_state()
    assert copy.get_state()["total"] == 100
    endless = pickle.loads(pickle.dumps(load(graphs.loop(), max_iterations=5)))
    with pytest.raises(tosa_oracle.LimitError, match="5 iterations"):
        endless.run(np.True_)


def test_an_unsigned_array_for_a_signed_input_is_warned_of():
    model = load(graphs.single("BITWISE_NOT", "x", "INT8", [1]))
    with pytest.warns(UserWarning, match="'x' is given as uint8, but BITWISE_NOT 'y' reads it"):
        assert model.run(np.array([200], np.uint8))[0] == 55
    with warnings.catch_warnings(action="error"):
        model.run(np.array([100], np.int8))


@pytest.mark.parametrize(
    ("given", "remedy"),
    [(np.zeros((1, 3)), r"astype\(np.float32\)"), (np.zeros(3, "f4"), r"x\[np.newaxis\]")],
)
def test_a_misfit_comes_with_its_remedy(given, remedy):
    with pytest.raises(InputError, match=remedy):
        load(graphs.identity("FP32", [1, 3])).run(given)
