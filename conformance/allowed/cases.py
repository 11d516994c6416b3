"""The graphs and the inputs that are compared, and the results that are tried for each input."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np

from . import rules, sequences
from .formats import (
    BF16,
    BOOL,
    FP8S,
    FP16,
    FP32,
    INT32,
    INT64,
    INTEGERS,
    WIDE_FLOATS,
    Float,
    Format,
    Values,
    next_above,
    next_below,
    round_down,
)
from .rules import Allowed


@dataclass(frozen=True)
class Node:
    """An operator whose operands all have the type `source`."""

    op: str
    source: Format
    out: Format
    rule: Callable[..., Allowed]
    attribute: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        types = self.source.name + ("" if self.out is self.source else f" to {self.out.name}")
        unsigned = " unsigned" if self.attribute.get("input_unsigned") else ""
        return f"{self.op}{unsigned} {types} {self.attribute.get('nan_mode', '')}".strip()


@dataclass(frozen=True)
class Case:
    """One node, or two in a row, and what is allowed for each element of the last one's result.

    `lawful` and `possible` have an entry for each way to flush the operands, starting with none. A
    result in `lawful` must pass, and one that is not in `possible` must fail. They differ only
    where the text leaves room.
    """

    nodes: tuple[Node, ...]
    inputs: list[Values]
    intermediates: list[Values]
    lawful: list[Allowed]
    possible: list[Allowed]


def unary_nodes(type_: Float) -> Iterator[Node]:
    for op in rules.UNARY:
        yield Node(op, type_, type_, partial(rules.unary, op, type_))
    for low, high, nan_mode in ((-1.5, 6.0, "PROPAGATE"), (-np.inf, 2.0**-20, "IGNORE")):
        min_val, max_val = (list(np.array(end, type_.dtype).tobytes()) for end in (low, high))
        attribute = {"min_val": min_val, "max_val": max_val, "nan_mode": nan_mode}
        rule = partial(rules.clamp, type_, low, high, nan_mode)
        yield Node("CLAMP", type_, type_, rule, attribute)


def cast_nodes(draft: bool) -> Iterator[Node]:
    both_ways: list[tuple[Format, Format]] = [
        *itertools.combinations((BOOL, *INTEGERS), 2),
        *itertools.product(INTEGERS, WIDE_FLOATS),
        *itertools.product(FP8S, WIDE_FLOATS),
        (FP16, FP32),
        (BF16, FP32),
    ]
    if draft:
        both_ways += [(BOOL, FP32), (BOOL, INT64), (INT32, INT64)]
    for source, out in both_ways + [pair[::-1] for pair in both_ways]:
        yield Node("CAST", source, out, partial(rules.cast, source, out, False))
        if draft and source in INTEGERS:
            rule = partial(rules.cast, source, out, True)
            yield Node("CAST", source, out, rule, {"input_unsigned": True})


def graphs(draft: bool) -> Iterator[tuple[Node, ...]]:
    """Each operator alone, and after an ADD, a MUL and a CAST that rounds."""
    casts = list(cast_nodes(draft))
    unary = [node for type_ in WIDE_FLOATS for node in unary_nodes(type_)]
    binary = [
        Node(op, type_, type_, partial(rules.binary, op, type_, draft))
        for op, type_ in itertools.product(rules.BINARY, WIDE_FLOATS)
    ]
    yield from ((node,) for node in unary + casts + binary)
    rounding = [node for node in binary if node.op != "SUB"]
    rounding += [node for node in casts if node.source is FP32 and isinstance(node.out, Float)]
    for first, second in itertools.product(rounding, unary + casts):
        if first.out is second.source:
            yield first, second


def boundaries(type_: Format) -> Values:
    """Values at which some type overflows, underflows or has a tie, and their neighbours."""
    sizes = [0.5, 1, 1.5, 2, 2.5, 4, 6, np.pi / 2, np.pi, 11.09, 88.7, 500, 709.8, 60000]
    for float_ in (*WIDE_FLOATS, *FP8S):
        sizes += [float_.subnormal_min * times for times in (0.5, 1, 1.5, 16)]
        sizes += [float_.normal_min - float_.subnormal_min * ulps for ulps in (0, 0.5, 1)]
        sizes += [float_.max + float_.top_ulp * ulps for ulps in (0, 0.5, 1)]
        sizes += [2.0 ** (float_.fraction_bits + 1) + ulps for ulps in (0, 1, 3)]
    sizes += [integer.max + part for integer in INTEGERS for part in (0.5, 1.5)] + [2**32]
    points = type_.round_up(np.array(sizes, float))
    points = np.concatenate([points, next_above(type_, points), next_below(type_, points)])
    points = np.unique(np.concatenate([points, -points]))
    points = points[type_.holds(points) & np.isfinite(points) & (points != 0)]
    return np.concatenate([type_.specials(), points])


def inputs_of(type_: Format, count: int, rng: np.random.Generator) -> Values:
    """Every value of the type if `count` is enough, else boundaries and `count` random values."""
    if type_ is BOOL:
        return type_.specials()
    width = np.dtype(type_.dtype).itemsize
    if 256**width <= count:
        return np.arange(256**width).astype(f"u{width}").view(type_.dtype).astype(float)
    random = np.frombuffer(rng.bytes(count * width), type_.dtype).astype(float)
    return np.concatenate([boundaries(type_), random[type_.holds(random)]])


def operands(node: Node, count: int, rng: np.random.Generator) -> list[Values]:
    if node.op not in rules.BINARY:
        return [inputs_of(node.source, count, rng)]
    edges, specials = boundaries(node.source), node.source.specials()
    neutral = np.full_like(edges, node.op == "MUL")
    a, b = (grid.ravel() for grid in np.meshgrid(specials, specials))
    return [
        np.concatenate([edges, edges, a, rng.choice(edges, count)]),
        np.concatenate([edges, neutral, b, rng.choice(edges, count)]),
    ]


def is_predictable(node: Node, x: Values) -> np.ndarray:
    """False for a NaN that is cast to an integer."""
    return ~np.isnan(x) | (node.out not in INTEGERS)


def single(node: Node, inputs: list[Values]) -> Case:
    inputs = [x[is_predictable(node, inputs[0])] for x in inputs]
    choices = [(x[:, None], node.source.flush(x)[:, None]) for x in inputs]
    possible = [node.rule(*chosen) for chosen in itertools.product(*choices)]
    # Flushing one operand and not the other is left open.
    return Case((node,), inputs, [], [possible[0], possible[-1]], possible)


def pair(first: Node, second: Node, inputs: list[Values]) -> Case:
    """The second node on each result at an edge of what the first one allows."""
    assert isinstance(first.out, Float)
    allowed = first.rule(*(x[:, None] for x in inputs))
    elements, t = results_to_try(first.out, [allowed])
    usable = allowed.contains(elements, t) & is_predictable(second, t)
    elements, t = elements[usable], t[usable]
    precise = (rules.BINARY[first.op](*inputs) if len(inputs) == 2 else inputs[0])[elements]
    # Only behind a zero does it matter which inputs gave `t`.
    key = np.column_stack([t, np.where(t == 0, precise, 0)]).view(np.uint64)
    distinct = np.unique(key, axis=0, return_index=True)[1]
    elements, t, precise = elements[distinct], t[distinct], precise[distinct]
    lawful, possible = sequences.readings(second.op, second.rule, first.out, t, precise)
    return Case((first, second), [x[elements] for x in inputs], [t], lawful, possible)


def last_bits(allowed: Allowed) -> Values:
    return np.minimum(allowed.high, 1) * 2.0**-50


def build(nodes: tuple[Node, ...], full: bool, rng: np.random.Generator) -> Case:
    if len(nodes) == 1:
        case = single(nodes[0], operands(nodes[0], 2**16 if full else 256, rng))
    else:
        case = pair(nodes[0], nodes[1], operands(nodes[0], 1024 if full else 16, rng))
    if nodes[-1].op != "SIGMOID":
        return case
    # The text does not say which fp64 operations make up a sigmoid, so its last bits are open.
    lawful = [each.widened(-last_bits(each)) for each in case.lawful]
    possible = [each.widened(last_bits(each)) for each in case.possible]
    return replace(case, lawful=lawful, possible=possible)


def results_to_try(out: Format, sets: list[Allowed]) -> tuple[np.ndarray, Values]:
    """Elements, and results for them.

    These are the values on both sides of each end of each range, one inside each range and each
    gap, the lowest end with the other sign, and the type's special values.
    """
    allowed = reduce(or_, sets)
    ends = np.sort(np.hstack([allowed.low, allowed.high]), axis=1)
    tried = np.hstack(
        [
            out.round_up(allowed.low),
            next_below(out, allowed.low),
            round_down(out, allowed.high),
            next_above(out, allowed.high),
            out.round_up((ends[:, 1:] + ends[:, :-1]) / 2),
            out.round_up(-ends[:, :1]),
        ]
    )
    tried.sort(axis=1)
    specials = out.specials()
    new = out.holds(tried) & ~np.isnan(tried) & ~np.isin(tried, specials)
    new[:, 1:] &= tried[:, 1:] != tried[:, :-1]
    every = np.arange(len(tried))
    elements = np.concatenate([np.nonzero(new)[0], np.repeat(every, len(specials))])
    return elements, np.concatenate([tried[new], np.tile(specials, len(every))])
