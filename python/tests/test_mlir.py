import numpy as np
import pytest
import tosa_oracle

TEXT = """
func.func @double(%x: tensor<?xi32>) -> tensor<?xi32> {
  %y = tosa.add %x, %x : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %y : tensor<?xi32>
}
"""
X = np.array([1, -2], np.int32)


def test_load_takes_text_bytes_or_a_path(tmp_path):
    path = tmp_path / "model.mlir"
    path.write_text(TEXT)
    for source in (TEXT, " ".join(TEXT.split()), TEXT.encode(), path, str(path)):
        assert tosa_oracle.load(source).run(X)[0].tolist() == [2, -4]


def test_a_function_is_chosen_by_name():
    text = TEXT + TEXT.replace("double", "zero").replace("add", "sub")
    with pytest.raises(tosa_oracle.InputError, match="double\n  zero"):
        tosa_oracle.load(text)
    assert tosa_oracle.load(text, function="zero").run(X)[0].tolist() == [0, 0]


def test_an_error_shows_its_line():
    with pytest.raises(tosa_oracle.UnpredictableError, match=r"3 \|   %y = tosa.add") as raised:
        tosa_oracle.load(TEXT).run(np.array([2**30], np.int32))
    assert raised.value.location == "<text>:3:8"


def test_a_suite_can_be_text(tmp_path):
    count = tosa_oracle.generate(tmp_path, ops="CLZ", format="mlir", syntax="latest")
    assert len(list(tmp_path.rglob("test.mlir"))) == count
    assert tosa_oracle.test(tmp_path)
