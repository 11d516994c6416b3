"""`python -m tosa_oracle.adapters NAME` is a worker for that toolchain."""

import argparse
import importlib
import json
import sys

from ._worker import Adapter, MissingTool, serve

NAMES = ("iree", "mlir", "vulkan", "vela")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tosa_oracle.adapters", description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--describe", action="store_true", help="print what `--adapter` reads")
    args = parser.parse_args()
    try:
        adapter: Adapter = importlib.import_module(f"._{args.name}", __package__).find()
    except MissingTool as missing:
        print(f"the {args.name} adapter needs {missing}", file=sys.stderr)
        return 1
    if args.describe:
        worker = [sys.executable, "-P", "-m", "tosa_oracle.adapters", args.name]
        keys = {key: getattr(adapter, key) for key in ("label", "syntax", "compile_only")}
        print(json.dumps({"worker": worker, **keys}))
    else:
        serve(adapter)
    return 0


if __name__ == "__main__":
    sys.exit(main())
