"""`verify`, `generate`, `test` and `diagnose`."""

import json
import pickle
import threading
from functools import partial
from xml.etree import ElementTree

import graphs
import numpy as np
import pytest
import tosa_oracle
from tosa_oracle import InputError, assert_conforms, diagnose, load, verify

X = np.linspace(-2, 1.1, 64, dtype=np.float32)


def ourselves(graph, inputs):
    return load(graph).run(inputs)


def counts(suite):
    """The numbers of valid and of illegal tests, as their descriptors have them."""
    flags = [
        json.loads(path.read_text()).get("expected_failure", False)
        for path in suite.rglob("desc.json")
    ]
    assert False in flags and True in flags
    return flags.count(False), flags.count(True)


def test_an_assertion_names_the_wrong_element():
    graph, y = graphs.single("EXP", "x", "FP32", [64]), np.exp(X)
    assert_conforms(graph, X, y)
    y[17] *= 1.001
    with pytest.raises(AssertionError, match=r"(?s)fail: EXP 'y'.*1 of 64 .*\[17\] = "):
        assert_conforms(graph, X, y)
    judgement = verify(graph, {"x": X}, {"y": y})
    assert not judgement
    assert judgement.outputs[0]["worst"]["index"] == [17]


def test_intermediates_settle_what_outputs_alone_cannot():
    e = np.nextafter(np.exp(X.astype(np.float64)).astype(np.float32), np.float32(9))
    tensors = {"e": e, "s": e + X, "y": np.tanh((e + X).astype(np.float64)).astype(np.float32)}
    with pytest.raises(AssertionError, match=r"(?s)inconclusive.*diagnose"):
        assert_conforms(graphs.chain(), X, tensors["y"])
    assert_conforms(graphs.chain(), X, tensors)
    assert_conforms(load(graphs.chain(), intermediates=["e", "s"]), X, [tensors[n] for n in "yes"])


@pytest.mark.parametrize(("y", "reason"), [(X[:3], "shape [3]"), (X.astype(complex), "complex128")])
def test_an_output_that_does_not_fit_fails(y, reason):
    judgement = verify(graphs.identity("FP32", [64]), X, y)
    assert judgement.verdict == "fail"
    assert reason in str(judgement)


def test_generate_is_seeded_and_overwrites_only_if_told(tmp_path):
    def files(seed, **more):
        assert tosa_oracle.generate(tmp_path, graphs=2, seed=seed, **more) == 2
        return {path: path.read_bytes() for path in tmp_path.rglob("*.tosa")}

    first = files(1)
    with pytest.raises(InputError, match="already there"):
        files(2)
    assert files(2, force=True) != first == files(1, force=True)
    with pytest.raises(InputError, match="nearest are CONV2D"):
        tosa_oracle.generate(tmp_path, ops="CONV2")
    with pytest.raises(InputError, match="exclude each other"):
        tosa_oracle.generate(tmp_path, graphs=1, unpredictable=True)


@pytest.mark.parametrize("backend", [None, ourselves, "tosa-oracle-ref --test_desc {desc}"])
def test_a_right_back_end_passes(suite, backend):
    report = tosa_oracle.test(suite, backend)
    report.assert_passed()
    assert report.totals["passed"] == sum(counts(suite))


def test_a_callable_is_given_every_type(tmp_path):
    number = tosa_oracle.generate(tmp_path, ops=["IDENTITY", "CONST_SHAPE"], tosa_version="1.1")
    assert tosa_oracle.test(tmp_path, ourselves).totals["passed"] == number


def test_a_callable_can_call_a_result_unpredictable(tmp_path):
    number = tosa_oracle.generate(tmp_path, ops="ADD", unpredictable=True)
    assert tosa_oracle.test(tmp_path, ourselves).totals["passed"] == number


def test_a_callable_stays_on_the_callers_thread(suite):
    threads = set()

    def backend(graph, inputs):
        threads.add(threading.get_ident())
        return ourselves(graph, inputs)

    assert tosa_oracle.test(suite, backend, jobs=4)
    assert threads == {threading.get_ident()}


def test_a_wrong_callable_fails_and_its_failures_can_be_run_again(suite, tmp_path):
    valid, illegal = counts(suite)
    (folder,) = suite.rglob("sub")
    wrong, subtractions = counts(folder)[0], {path.read_bytes() for path in folder.rglob("*.tosa")}

    def backend(graph, inputs):
        return [output ^ (graph in subtractions) for output in ourselves(graph, inputs)]

    report = tosa_oracle.test(suite, backend)
    assert (report.totals["failed"], report.totals["passed"]) == (wrong, valid + illegal - wrong)
    with pytest.raises(AssertionError, match=rf"(?s)FAILED .*are wrong.* and {wrong - 10} more"):
        report.assert_passed()
    assert tosa_oracle.test(suite, ourselves, rerun=report).totals["passed"] == wrong

    report.write(tmp_path / "report.json", junit=tmp_path / "junit.xml")
    assert tosa_oracle.Report.read(tmp_path / "report.json").totals == report.totals
    assert len(ElementTree.parse(tmp_path / "junit.xml").findall(".//failure")) == wrong


def test_a_report_never_replaces_a_file_of_its_tests(tmp_path):
    tosa_oracle.generate(tmp_path, graphs=1)
    report = tosa_oracle.test(tmp_path)
    for file in (next(tmp_path.rglob("*.tosa")), next(tmp_path.rglob("desc.json"))):
        before = file.read_bytes()
        with pytest.raises(InputError, match="it is an input"):
            report.write(html=file)
        assert file.read_bytes() == before


def raising(error):
    def backend(graph, inputs):
        raise error

    return backend


@pytest.mark.parametrize(
    ("backend", "status", "words"),
    [
        (raising(KeyError("oops")), "failed", "raised KeyError: 'oops'"),
        (raising(OSError("\udcff")), "failed", "raised OSError"),
        (raising(tosa_oracle.IllegalGraphError()), "failed", "on a valid graph"),
        (raising(NotImplementedError()), "skipped", "not supported"),
        (lambda graph, inputs: None, "failed", "not NoneType"),
        (lambda graph, inputs: [], "failed", "but 0 were given"),
        (lambda graph, inputs: np.zeros(7), "failed", "it has shape [7]"),
    ],
)
def test_a_broken_callable_passes_nothing(suite, backend, status, words):
    report = tosa_oracle.test(suite, backend)
    assert not report
    assert report.totals[status] == len(report.tests)
    assert all(words in record["reason"] for record in report.tests if not record["negative"])


def test_a_callable_can_end_the_run(suite):
    with pytest.raises(SystemExit):
        tosa_oracle.test(suite, raising(SystemExit()))


def test_shards_merge_into_the_whole_even_if_some_are_empty(suite):
    whole = tosa_oracle.test(suite, ops="ADD")
    number = len(whole.tests) + 1
    parts = [tosa_oracle.test(suite, ops="ADD", shard=(k + 1, number)) for k in range(number)]
    assert tosa_oracle.merge(pickle.loads(pickle.dumps(parts))).totals == whole.totals
    with pytest.raises(InputError, match=f"without 1/{number}"):
        tosa_oracle.merge(parts[1:])


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"shard": (0, 2)}, InputError, "from 1 to 2"),
        ({"shard": "1/2"}, TypeError, "shard must be"),
        ({"ops": "CONV2D"}, InputError, "none of the"),
        ({"timeout": float("nan")}, InputError, "timeout"),
        ({"backend": 3}, TypeError, "callable or a command"),
        ({"backend": "true"}, InputError, "{desc}"),
    ],
)
def test_wrong_arguments_are_named(suite, arguments, kind, message):
    with pytest.raises(kind, match=message):
        tosa_oracle.test(suite, **arguments)


def with_sub_for_add(graph, inputs):
    """NumPy, with a fault, for the parts of `graphs.chain` that `diagnose` cuts out."""
    model = load(graph)
    known = {info.name: array for info, array in zip(model.inputs, inputs, strict=True)}
    formulas = {
        "e": lambda: np.exp(value("x")),
        "s": lambda: value("e") - value("x"),
        "y": lambda: np.tanh(value("s")),
    }

    def value(name):
        return known[name] if name in known else formulas[name]()

    return [value(info.name) for info in model.outputs]


def test_diagnose_blames_the_faulty_operator(tmp_path):
    assert diagnose(graphs.chain(), X, ourselves)
    diagnosis = diagnose(graphs.chain(), X, with_sub_for_add, output=tmp_path)
    assert (diagnosis.verdict, diagnosis.fault["op"], diagnosis.fault["output"]) == (
        "fail",
        "ADD",
        "s",
    )
    with pytest.raises(AssertionError, match=r"fault +ADD 's'"):
        diagnosis.assert_passed()
    graph, inputs = diagnosis.reproducer
    assert inputs[0].size < X.size
    assert verify(graph, inputs, with_sub_for_add(graph, inputs)).verdict == "fail"
    assert not tosa_oracle.test(tmp_path / "reproducer", with_sub_for_add)
    assert "ADD" in (tmp_path / "report.html").read_text()


def test_the_judge_can_be_chosen_but_cpu_is_not_its_own(suite):
    for backend, judge, expected in [
        (ourselves, None, "cpu"),
        (ourselves, "reference", "reference"),
        (None, "cpu", "reference"),
    ]:
        report = tosa_oracle.test(suite, backend, judge=judge, executor="cpu")
        assert report and report.json["settings"]["judge"] == expected
    graph = graphs.single("EXP", "x", "FP32", [64])
    assert_conforms(graph, X, np.exp(X), judge="reference")
    assert verify(graph, X, X, judge="reference").verdict == "fail"
    assert diagnose(graph, X, ourselves, judge="reference")
    with pytest.raises(InputError, match="expected cpu or reference"):
        verify(graph, X, X, judge="opencl")


def test_a_run_that_ends_early_is_finished_from_its_file(suite, tmp_path):
    calls, path = [], tmp_path / "report.json"

    def backend(graph, inputs):
        calls.append(graph)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return ourselves(graph, inputs)

    with pytest.raises(KeyboardInterrupt):
        tosa_oracle.test(suite, backend, jobs=1, report=path)
    begun, total = tosa_oracle.Report.read(path), sum(counts(suite))
    assert not begun
    assert len(begun.tests) + len(begun.not_run) == total
    with pytest.raises(InputError, match="were not run"):
        tosa_oracle.merge([begun])
    assert tosa_oracle.merge([begun, tosa_oracle.test(suite, backend, rerun=begun)])
    assert tosa_oracle.test(suite, backend, resume=begun).totals["passed"] == total


def test_a_device_that_is_elsewhere_is_diagnosed_from_its_files(tmp_path):
    exposed = tosa_oracle.expose(graphs.chain(), X, tmp_path)
    descriptor = json.loads((exposed / "desc.json").read_text())
    assert sorted(descriptor["ofm_name"]) == ["e", "s", "y"]
    graph = (exposed / descriptor["tosa_file"]).read_bytes()

    def verdict(backend):
        for file, array in zip(descriptor["ofm_file"], backend(graph, [X]), strict=True):
            np.save(exposed / file, array)
        return diagnose(graphs.chain(), X, outputs=exposed, output=tmp_path)

    assert verdict(ourselves)
    assert verdict(with_sub_for_add).fault["op"] == "ADD"
    with pytest.raises(InputError, match="other inputs"):
        diagnose(graphs.chain(), -X, outputs=exposed, output=tmp_path)
    with pytest.raises(InputError, match="not both"):
        diagnose(graphs.chain(), X, ourselves, outputs=exposed)


def test_an_unpredictable_graph_raises_unless_it_is_to_be_reported():
    graph, inputs = graphs.sub(shape=[1]), [np.int32([-(2**31)]), np.int32([1])]
    for judge in (partial(verify, graph, inputs, inputs[0]), partial(diagnose, graph, inputs)):
        with pytest.raises(tosa_oracle.UnpredictableError):
            judge()
        result = judge(unpredictable="report")
        assert not result and result.verdict == "unpredictable"
        assert "sub.no_overflow" in str(result)
        with pytest.raises(InputError, match="'raise' or 'report'"):
            judge(unpredictable="ignore")


def test_results_have_the_keys_that_their_types_declare(suite):
    def assert_typed(value, kind):
        assert kind.__required_keys__ <= value.keys() <= kind.__annotations__.keys()

    report = tosa_oracle.test(suite, lambda graph, inputs: [~y for y in ourselves(graph, inputs)])
    for record in report.tests:
        assert_typed(record, tosa_oracle.Record)
    fault = diagnose(graphs.chain(), X, with_sub_for_add).fault
    assert_typed(fault, tosa_oracle.FaultPlace)
    assert_typed(fault["judgement"], tosa_oracle.OutputJudgement)
    assert_typed(fault["judgement"]["worst"], tosa_oracle._records.Deviation)


def test_check_is_for_opencl_alone():
    with pytest.raises(InputError, match="needs --executor opencl"):
        load(graphs.chain(), check=True)
