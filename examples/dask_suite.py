"""Spread a suite's shards over a Dask cluster, and merge their reports.

    pip install distributed
    python examples/dask_suite.py SUITE --backend 'my-simulator {desc}' --junit junit.xml

Every worker needs tosa-oracle and the back end, and must see the suite at the same path. Without
--scheduler, the workers are processes on this machine. Exits with 0 only if the suite passes.
"""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

import tosa_oracle
from distributed import Client, LocalCluster


def run_suite(client: Client, suite: Path, backend: str | None, shards: int) -> tosa_oracle.Report:
    """A shard changes nothing outside itself, so Dask can run it again if its worker is lost."""
    futures = [
        # Dask gives each task one thread. The result is not a function of the arguments alone,
        # since the back end may have changed since the last run.
        client.submit(
            tosa_oracle.test, str(suite), backend, shard=(k, shards), jobs=1, threads=1, pure=False
        )
        for k in range(1, shards + 1)
    ]
    return tosa_oracle.merge(client.gather(futures))


def local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", type=Path)
    parser.add_argument("--backend", help="a command with {desc} [default: the cpu executor]")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="that of a running cluster")
    parser.add_argument("--workers", type=int, default=2, help="of the local cluster [default: 2]")
    parser.add_argument(
        "--shards", type=int, default=32, help="a lost worker's are run again [default: 32]"
    )
    for form in ("report", "junit", "html"):
        parser.add_argument(f"--{form}", metavar="FILE", help="as for `tosa-oracle test`")
    args = parser.parse_args()

    with ExitStack() as stack:
        cluster = args.scheduler or stack.enter_context(local_cluster(args.workers))
        client = stack.enter_context(Client(cluster))
        report = run_suite(client, args.suite.resolve(), args.backend, args.shards)
    report.write(args.report, junit=args.junit, html=args.html)
    print(report)
    return 0 if report else 1


if __name__ == "__main__":
    sys.exit(main())
