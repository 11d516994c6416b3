"""`python -m tosa_oracle` is the `tosa-oracle` command."""

import sys

from ._commands import oracle

if __name__ == "__main__":
    sys.exit(oracle())
