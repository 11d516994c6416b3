"""Regenerates schema/tosa.rs from schema/tosa.fbs, and proves it compatible with Arm's schema.

    python tools/generate_schema.py [--check]

The proof needs tosa-tools, whose wheel has `flatc` and Arm's schema. `flatc --rust` is not used:
it makes accessors, full of unsafe code, for over a hundred tables. What we need is each table's
fields and each enum's names, which src/format/graph/wire.rs turns into plain structs.
"""

import argparse
import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

SCHEMA = Path(__file__).resolve().parent.parent / "schema" / "tosa.fbs"
UNION = "Attribute"
RUST_TYPES = {
    "bool": "bool",
    "int32": "i32",
    "uint32": "u32",
    "uint64": "u64",
    "ulong": "u64",
    "string": "String",
    "[ubyte]": "Bytes",
}

Fields = dict[str, str]


def declarations(text: str, keyword: str) -> dict[str, str]:
    """The body of each declaration of one kind, by name."""
    return dict(re.findall(rf"\b{keyword} (\w+)[^{{]*\{{([^}}]*)\}}", text))


def codes(body: str) -> dict[str, int]:
    """The code of each name of an enum."""
    found: dict[str, int] = {}
    code = -1
    for name, given in re.findall(r"(\w+)(?: = (\d+))?", body):
        code = int(given) if given else code + 1
        found[name] = code
    return found


def rust_type(kind: str, enums: set[str]) -> str:
    if kind in RUST_TYPES:
        return RUST_TYPES[kind]
    if kind.startswith("["):
        return f"Vec<{rust_type(kind[1:-1], enums)}>"
    return f"Choice<{kind}>" if kind in enums else kind


def fields(body: str, enums: set[str]) -> Fields:
    """The Rust type of each slot of a table. A union takes two: its code, then its table."""
    found: Fields = {}
    for name, kind in re.findall(r"(\w+): ([\w\[\]]+)[^;]*;", body):
        if kind == UNION:
            found[f"{name}_type"] = f"Choice<{UNION}Type>"
            found[name] = f"Box<{UNION}>"
        else:
            found[name] = rust_type(kind, enums)
    return found


def rust_enum(name: str, width: str, members: dict[str, int]) -> str:
    lines = "".join(f'    "{member}" = {code},\n' for member, code in members.items())
    return f"choices! {{ {name}: {width};\n{lines}}}\n"


def rust_table(name: str, slots: Fields) -> str:
    def identifier(slot: str) -> str:
        return "dtype" if slot == "type" else slot.lstrip("_")

    lines = "".join(f'    "{slot}" {identifier(slot)}: {kind},\n' for slot, kind in slots.items())
    return f"table! {{ {name};\n{lines}}}\n"


def generate(text: str) -> str:
    text = re.sub(r"//.*", "", text)
    enums = {name: codes(body) for name, body in declarations(text, "enum").items()}
    tables = {name: fields(body, set(enums)) for name, body in declarations(text, "table").items()}
    members: dict[str, Fields] = {"NONE": {}}
    members |= {name: tables.pop(name) for name in codes(declarations(text, "union")[UNION])}
    merged: Fields = {}
    for member, slots in members.items():
        for slot, kind in slots.items():
            if merged.setdefault(slot, kind) != kind:
                sys.exit(f"{member}.{slot} has another type than in an earlier table")
    layouts = "".join(
        "    &[" + ", ".join(f'"{slot}"' for slot in slots) + f"], // {member}\n"
        for member, slots in members.items()
    )
    return "\n".join(
        [
            "// Generated from tosa.fbs by tools/generate_schema.py. Do not edit.\n",
            *(rust_table(name, slots) for name, slots in tables.items()),
            "// The fields of all the union's tables together.\n" + rust_table(UNION, merged),
            "/// The slots of each of the union's tables, by its code.\n"
            f"pub(super) const ATTRIBUTE_SLOTS: &[&[&str]] = &[\n{layouts}];\n",
            rust_enum(f"{UNION}Type", "u8", {name: code for code, name in enumerate(members)}),
            *(rust_enum(name, "u32", names) for name, names in enums.items()),
        ]
    )


def check_conformance() -> None:
    """Has flatc check that each schema is a valid evolution of the other."""
    tools = Path(str(importlib.metadata.distribution("tosa-tools").locate_file("tosa_tools/bin")))
    for old, new in [(tools / "tosa.fbs", SCHEMA), (SCHEMA, tools / "tosa.fbs")]:
        subprocess.run([tools / "flatc", "--no-warnings", "--conform", old, new], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the Rust is out of date")
    arguments = parser.parse_args()
    check_conformance()
    rust, path = generate(SCHEMA.read_text()), SCHEMA.with_suffix(".rs")
    if not arguments.check:
        path.write_text(rust)
    elif path.read_text() != rust:
        sys.exit(f"{path} is out of date: run tools/generate_schema.py")


if __name__ == "__main__":
    main()
