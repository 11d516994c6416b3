"""Compares our type rows with those of a specification's tosa.xml.

Both sides are expanded to single combinations of types, each with the version that added it and
each profile and set of extensions under which it is supported.
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

BLOCK_VALUES = ["fp4e2m1", "fp6e2m3", "fp6e3m2", "fp8e4m3", "fp8e5m2", "mxint8"]
# What DEDUCE-EXT stands for: the draft's "Extension Data Type Mapping".
DEDUCED = {
    **{name: {f"EXT-{name.upper()}"} for name in ("int4", "int16", "int64", "bf16")},
    **{name: {f"EXT-{name.upper()}"} for name in ("fp8e4m3", "fp8e5m2")},
    **{name: {f"EXT-MX-{name.upper()}"} for name in ("fp4e2m1", "fp6e2m3", "fp6e3m2")},
    **{
        f"bs32_{name}": {"EXT-MX-COMMON", f"EXT-MX-{name.removeprefix('mx').upper()}"}
        for name in BLOCK_VALUES
    },
    "mxint8": {"EXT-MX-INT8"},
    "fp8ue8m0": {"EXT-MX-COMMON"},
}
# Our columns that a version of the specification names otherwise.
ALIASES = {"acc_type": "acc_t", "A_t": "in_t", "B_t": "in_t"}

# Columns of the specification that follow from the others, or that have one value.
IMPLIED = r".*_zp_t|TABLE_SIZE|shape_t"

# The differences from the draft that docs/numerics.md lists, as patterns of this script's lines.
DOCUMENTED = {
    "in Arm's tools, beyond the draft": [
        r"only ours: ARGMIN .*",
        r"only ours: (GATHER|SCATTER) \(int(32|64), bs32_.*",
        r"only ours: (CONV2D|CONV3D|TRANSPOSE_CONV2D) \(\w+, \w+, (fp16, fp16|bf16, \w+)\).*",
    ],
    "the draft leaves out an extension that like rows have": [
        r".*: CAST_TO_BLOCK_SCALED \(bf16, fp8ue8m0, fp4e2m1\).*",
        r".*: DIM \(bs32_.*",
    ],
}


class Row(NamedTuple):
    operator: str
    types: tuple[str, ...]
    profile: str
    extensions: tuple[str, ...]
    since: str

    def __str__(self) -> str:
        needs = " ".join([self.profile, *self.extensions])
        return f"{self.operator} ({', '.join(self.types)}) {needs} since {self.since}"


def our_name(name: str) -> str:
    """`i8_t` is `int8`, and `bs32_fp8ue8m0_mxint8_t` is `bs32_mxint8`."""
    name = re.sub(r"^i(?=\d)", "int", name.removesuffix("_t")).replace("bs32_fp8ue8m0", "bs32")
    return "none" if name == "-" else name


def combinations(row: ET.Element) -> Iterator[dict[str, str]]:
    """Each choice of a type for every column that a <typesupport> allows."""
    sets = {}
    for element in row.iter("type_set"):
        names = [our_name(name) for name in element.attrib["values"].split()]
        blocks = [f"bs32_{values}" for values in BLOCK_VALUES if "bs32_set" in names]
        sets[element.attrib["name"]] = [name for name in names if name != "bs32_set"] + blocks
    binds = [element.attrib for element in row.iter("type_bind")]
    # A zero point (`access_elem_type`) follows from its tensor's type, and is no column of ours.
    free = [bind for bind in binds if bind.keys() == {"type", "set"}]
    for choice in itertools.product(*(sets[bind["set"]] for bind in free)):
        types = {column: our_name(name) for column, name in row.attrib.items()}
        types |= {bind["type"]: name for bind, name in zip(free, choice, strict=True)}
        yield types | {bind["type"]: types[bind["same_as"]] for bind in binds if "same_as" in bind}


def specified_rows(spec: ET.Element, columns: dict[str, list[str]]) -> Iterator[Row]:
    profiles_of = {
        extension.attrib["name"]: {profile.text for profile in extension}
        for extension in spec.iter("profile_extension")
    }
    for operator in spec.iter("operator"):
        name = operator.findtext("name", "")
        own = [column.attrib["name"] for column in operator.iter("type")]
        wanted = [c if c in own else ALIASES.get(c, c) for c in columns.get(name, own)]
        if unknown := {c for c in own if c not in wanted and not re.fullmatch(IMPLIED, c)}:
            sys.exit(f"{name}: we have no column for {sorted(unknown)}")
        for row in operator.iter("typesupport"):
            for bound, way in itertools.product(combinations(row), row.iter("op_profile")):
                types, needs = tuple(bound[c] for c in wanted), set(way.attrib.values())
                if "DEDUCE-EXT" in needs:
                    needs = needs.union(*(DEDUCED.get(t, ()) for t in types)) - {"DEDUCE-EXT"}
                    needs |= {"PRO-FP"} if {"fp16", "fp32"} & set(types) else set()
                extensions = tuple(sorted(needs & profiles_of.keys()))
                profiles = needs - profiles_of.keys() or {"PRO-INT", "PRO-FP"}
                for profile in profiles.intersection(*(profiles_of[e] for e in extensions)):
                    yield Row(name, types, profile, extensions, row.attrib["version_added"])


def our_rows(operators: list[dict[str, Any]]) -> Iterator[Row]:
    for operator in operators:
        for row in operator["rows"]:
            types = tuple(name or "none" for name in row["types"])
            extensions = tuple(sorted(row["extensions"]))
            for profile in row["profiles"]:
                yield Row(operator["name"], types, profile, extensions, row["since"])


def essential(rows: Iterator[Row], version: str) -> set[Row]:
    """The rows of a version, less those that only repeat one of TOSA 1.0."""
    every = {row for row in rows if row.since <= version}
    return {row for row in every if row.since == "1.0" or row._replace(since="1.0") not in every}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.type_rows", description=__doc__)
    parser.add_argument("xml", type=Path, help="tosa.xml, from the specification's repository")
    parser.add_argument("--program", type=Path, default=Path("target/release/tosa-oracle"))
    args = parser.parse_args()
    listing = subprocess.check_output([args.program.resolve(), "operators", "--json"])
    operators, spec = json.loads(listing)["operators"], ET.parse(args.xml).getroot()
    version = "{major}.{minor}".format(**next(spec.iter("version")).attrib)

    columns = {operator["name"]: operator["type_names"] for operator in operators}
    ours = essential(our_rows(operators), version)
    specified = essential(specified_rows(spec, columns), version)
    lines = [f"only in {args.xml.name}: {row}" for row in sorted(specified - ours)]
    lines += [f"only ours: {row}" for row in sorted(ours - specified)]
    print(f"TOSA {version}: {len(ours & specified)} rows agree")
    for reason, patterns in DOCUMENTED.items() if version != "1.0" else []:
        known = {line for line in lines if re.fullmatch("|".join(patterns), line)}
        lines = [line for line in lines if line not in known]
        print(f"{len(known)} documented: {reason}")
    print(f"{len(lines)} other differences", *lines, sep="\n")
    return int(bool(lines))


if __name__ == "__main__":
    sys.exit(main())
