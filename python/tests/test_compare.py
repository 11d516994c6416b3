"""`compare`, and ExecuTorch's programs. conformance/comparisons.py has what needs a framework."""

import pickle
import subprocess
import sys

import graphs
import numpy as np
import pytest
import tosa_oracle

EXAMPLE = graphs.ROOT / "examples" / "compare"
INT8, FP32 = EXAMPLE / "int8.pte", EXAMPLE / "fp32.pte"
IMAGES = [np.load(EXAMPLE / "images" / f"{digit}.npy") for digit in range(10)]


def sqnr(actual, exact):
    return 10 * np.log10(np.sum(np.square(exact, dtype=float)) / np.sum((actual - exact) ** 2))


def test_a_program_takes_floats_and_keeps_its_scales_in_a_pickle():
    model = pickle.loads(pickle.dumps(tosa_oracle.load(INT8.read_bytes())))
    scale, zero_point = model.scales[model.inputs[0].name]
    for image in IMAGES:
        codes = (np.rint(image / np.float32(scale)) + zero_point).clip(-128, 127).astype(np.int8)
        assert np.array_equal(model.run(image)[0], model.run(codes)[0])
    assert model.run(IMAGES[7])[0].argmax() == 7


def test_a_partition_is_chosen_by_its_number():
    path = graphs.ROOT / "tests" / "data" / "executorch" / "two_partitions.pte"
    assert tosa_oracle.load(path, partition=1).nodes[-1].op == "ABS"
    with pytest.raises(tosa_oracle.InputError, match="partitions 0 to 1"):
        tosa_oracle.load(path)


def test_nodes_have_their_tensors_and_attributes():
    (pool,) = (node for node in tosa_oracle.load(INT8).nodes if node.op == "MAX_POOL2D")
    assert pool.inputs[0].shape == (1, 8, 8, 8) and pool.outputs[0].shape == (1, 4, 4, 8)
    assert pool.attributes["kernel"] == [2, 2] and pool.location is None


def test_the_outputs_figures_are_numpys(tmp_path):
    a, b = tosa_oracle.load(INT8), tosa_oracle.load(FP32)
    found = tosa_oracle.compare(a, b, input_sets=iter(IMAGES), html=tmp_path / "page.html")
    scale, zero_point = a.scales[a.outputs[0].name]
    actual = (np.ravel([a.run(image) for image in IMAGES]).astype(float) - zero_point) * scale
    exact = np.ravel([b.run(image) for image in IMAGES]).astype(float)
    (output,) = found.outputs
    assert output["sqnr_db"] == pytest.approx(sqnr(actual, exact))
    cosine = actual @ exact / np.linalg.norm(actual) / np.linalg.norm(exact)
    assert output["cosine"] == pytest.approx(cosine)
    assert found.layers[0]["tensor"] in str(found)
    assert found.layers[0]["tensor"] in (tmp_path / "page.html").read_text()


def channels_first(image):
    """What a framework might record: other names, another layout, and no ReLU."""
    model = tosa_oracle.load(FP32, intermediates=True)
    arrays = model.run(image)
    kept = [node for node in model.nodes if node.op.endswith("2D")]
    return {
        f"layer{i}": arrays[node.outputs[0].name].transpose(0, 3, 1, 2)
        for i, node in enumerate(kept)
    }


def test_named_arrays_are_paired_whatever_their_layout():
    model, arrays = tosa_oracle.load(INT8, intermediates=True), channels_first(IMAGES[7])
    codes = model.run(IMAGES[7])
    for other in (channels_first, arrays):
        layers = tosa_oracle.compare(INT8, other, IMAGES[7]).json["layers"]
        layers.sort(key=lambda layer: layer["position"])
        # The max pool adds no error, and so ends no layer.
        assert [layer["partner"][-1] for layer in layers[1:]] == list("0234")
        for layer, has_relu in zip(layers[1:], [True, True, False, False], strict=True):
            exact = arrays[layer["partner"]].transpose(0, 2, 3, 1).ravel()
            actual = (codes[layer["tensor"]].ravel() - layer["zero_point"]) * layer["scale"]
            assert layer["sqnr_db"] == pytest.approx(
                sqnr(actual, exact.clip(0) if has_relu else exact)
            )
            assert layer["sqnr_db"] > 20


@pytest.mark.parametrize(
    ("other", "keywords", "message"),
    [
        (FP32, {"input_sets": []}, "is empty"),
        (FP32, {}, "give inputs"),
        (FP32, {"inputs": IMAGES[0][0]}, "shape"),
        (FP32, {"input_sets": [IMAGES[0], IMAGES[0].astype(np.int32)]}, "int32"),
        ({"noise": np.sin(np.arange(10) ** 2)}, {"inputs": IMAGES[0]}, "not one network"),
        ({"nan": np.full(10, np.nan)}, {"inputs": IMAGES[0]}, "constant or NaN"),
        ({"text": np.array(["a"])}, {"inputs": IMAGES[0]}, "no real numbers"),
        ({}, {"inputs": IMAGES[0]}, "no arrays"),
        (tosa_oracle.load(FP32, precise=True), {"inputs": IMAGES[0]}, "without precise"),
        ({}, {"input_sets": IMAGES}, "must be a function"),
    ],
)
def test_what_cannot_be_compared_is_an_error(other, keywords, message):
    with pytest.raises(tosa_oracle.InputError, match=message):
        tosa_oracle.compare(INT8, other, **keywords)


def test_a_missing_converter_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tosa_converter_for_tflite", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'tosa-oracle\[tflite\]'"):
        tosa_oracle.from_tflite(b"")


def test_the_hook_takes_the_place_of_arms_module(tmp_path):
    (tmp_path / "test_it.py").write_text(f"""
import numpy, pathlib, tosa_reference_model
def test_it():
    folder = pathlib.Path({str(graphs.DIGITS)!r})
    graph, image = (folder / "model.tosa").read_bytes(), numpy.load(folder / "input-0.npy")
    assert tosa_reference_model.run(graph, [image])[0][0].argmax() == 7
""")
    command = [sys.executable, "-m", "pytest", "-p", "tosa_oracle.executorch"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "tosa-oracle ran 1 graphs" in done.stdout, done.stdout
