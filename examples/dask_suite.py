"""Spread a suite's shards, or the seeds of a campaign, over a Dask cluster and merge the results.

    pip install distributed
    python examples/dask_suite.py SUITE --backend 'my-simulator {desc}' --junit junit.xml
    python examples/dask_suite.py CAMPAIGN --fuzz 3600 --backend 'my-simulator {desc}'

Every worker needs tosa-oracle and the back end, and must see a suite at the same path. Without
--scheduler, the workers are processes on this machine. Exits with 0 only if all passes.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import tosa_oracle
from distributed import Client, LocalCluster, as_completed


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


def fuzz_one_seed(backend: str | None, seed: int, seconds: float) -> dict[Path, bytes]:
    """Runs on a worker, and gives the files of its campaign."""
    with tempfile.TemporaryDirectory() as folder:
        campaign = tosa_oracle.fuzz(folder, backend, seed=seed, seconds=seconds, jobs=1)
        if campaign.json["ended_early"]:
            raise RuntimeError(str(campaign))
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in files}


def run_campaign(
    client: Client, output: Path, backend: str | None, seeds: range, seconds: float
) -> tosa_oracle.Campaign:
    futures = [client.submit(fuzz_one_seed, backend, seed, seconds, pure=False) for seed in seeds]
    # Each is merged as it comes, so an error in one loses none that has finished.
    for _, files in as_completed(futures, with_results=True):
        with tempfile.TemporaryDirectory() as folder:
            for name, data in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            merged = tosa_oracle.Campaign.merge(output, [folder])
    return merged


def local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the suite or, with --fuzz, the campaign")
    parser.add_argument("--fuzz", type=float, metavar="SECONDS", help="the time of each shard")
    parser.add_argument("--seed", type=int, default=0, help="that of a campaign's first shard")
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
        report: tosa_oracle.Report | tosa_oracle.Campaign
        if args.fuzz:
            seeds = range(args.seed, args.seed + args.shards)
            report = run_campaign(client, args.folder, args.backend, seeds, args.fuzz)
        else:
            report = run_suite(client, args.folder.resolve(), args.backend, args.shards)
            report.write(args.report, junit=args.junit, html=args.html)
    print(report)
    return 0 if report else 1


if __name__ == "__main__":
    sys.exit(main())
