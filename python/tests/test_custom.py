"""Custom operators that are written in Python."""

import graphs
import numpy as np
import pytest
import tosa_oracle
from tosa_oracle import CustomOperator, IllegalGraphError, UnpredictableError

SQUARES = np.array([0, 1, 4, 9], np.float32)


class Sqrt(CustomOperator):
    exact = True

    def check(self, node):
        if node.attrs:
            raise IllegalGraphError(f"it takes none, not {node.attrs}", rule="attributes")
        return [node.inputs[0].shape]

    def eval(self, node, inputs):
        if (inputs[0] < 0).any():
            raise UnpredictableError("an element is negative", rule="not_negative")
        return [np.sqrt(inputs[0]).astype(node.outputs[0].dtype)]


class Calling(CustomOperator):
    def __init__(self, function):
        self.function = function

    def eval(self, node, inputs):
        return self.function(*inputs)


def load(operator, attrs=b"", **options):
    operators = {("com.example", "sqrt"): operator}
    return tosa_oracle.load(graphs.custom(attrs), custom_operators=operators, **options)


@pytest.mark.parametrize(("precise", "dtype"), [(False, np.float32), (True, np.float64)])
def test_it_runs_in_either_mode(precise, dtype):
    (y,) = load(Sqrt(), precise=precise).run(SQUARES)
    assert (y.dtype, y.tolist()) == (dtype, [0, 1, 2, 3])


def test_its_rules_are_named():
    with pytest.raises(IllegalGraphError, match="not b'xy'") as illegal:
        load(Sqrt(), b"xy")
    with pytest.raises(UnpredictableError) as unpredictable:
        load(Sqrt()).run(-SQUARES)
    assert illegal.value.rule == "custom.sqrt.attributes"
    assert (unpredictable.value.rule, unpredictable.value.output) == (
        "custom.sqrt.not_negative",
        "y",
    )


def test_only_an_exact_one_can_fail_a_back_end():
    assert tosa_oracle.verify(load(Sqrt()), SQUARES, np.sqrt(SQUARES))
    assert tosa_oracle.verify(load(Sqrt()), SQUARES, SQUARES).verdict == "fail"
    assert tosa_oracle.verify(load(Calling(np.sqrt)), SQUARES, SQUARES).verdict == "inconclusive"


def test_its_own_bugs_are_the_cause_of_an_executor_error():
    with pytest.raises(tosa_oracle.ExecutorError, match="ZeroDivisionError") as caught:
        load(Calling(lambda x: 1 / 0)).run(SQUARES)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(tosa_oracle.ExecutorError, match=r"shape \[2\], but \[4\]"):
        load(Calling(lambda x: x[:2])).run(SQUARES)


def test_it_can_exit():
    def leave(x):
        raise SystemExit(5)

    with pytest.raises(SystemExit):
        load(Calling(leave)).run(SQUARES)


def test_it_must_be_registered():
    with pytest.raises(tosa_oracle.UnsupportedError, match="'sqrt'"):
        tosa_oracle.load(graphs.custom())
    with pytest.raises(TypeError, match="CustomOperator"):
        load(np.sqrt)
