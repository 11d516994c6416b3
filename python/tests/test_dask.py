"""The Dask example, on a cluster of two processes."""

import subprocess
import sys

import graphs
import pytest
import tosa_oracle

pytest.importorskip("distributed", reason="THE DASK EXAMPLE IS NOT TESTED")

# The tenth call kills the worker that started it, in the middle of a shard. Tests of SUB are
# skipped, so that the totals have more than one kind.
BACKEND = """
echo $PPID >> "$1/calls"
if [ "$(wc -l < "$1/calls")" -ge 10 ] && mkdir "$1/killed" 2> /dev/null; then
    kill -KILL $PPID
    exit
fi
grep -qi '"sub"' "$2" && exit 77
exec tosa-oracle-ref --test_desc "$2"
"""


def test_losing_a_worker_changes_no_result(suite, tmp_path):
    (tmp_path / "backend.sh").write_text(BACKEND)
    backend = f"sh {tmp_path}/backend.sh {tmp_path} {{desc}}"
    example = [sys.executable, graphs.ROOT / "examples" / "dask_suite.py", suite, "--shards=8"]
    arguments = ["--backend", backend, "--report", tmp_path / "report.json"]
    subprocess.run([*example, *arguments], check=True, timeout=300)
    assert (tmp_path / "killed").exists()
    calls = (tmp_path / "calls").read_text().split()

    single = tosa_oracle.test(suite, backend)
    merged = tosa_oracle.Report.read(tmp_path / "report.json")
    assert merged.totals == single.totals
    assert single.totals["passed"] and single.totals["skipped"]
    assert [(t["name"], t["status"]) for t in merged.tests] == [
        (t["name"], t["status"]) for t in single.tests
    ]
    assert len(calls) > len(single.tests) and len(set(calls)) >= 2
