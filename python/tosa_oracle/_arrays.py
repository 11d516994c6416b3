"""NumPy arrays as tensors, and back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias, cast

import ml_dtypes
import numpy as np

from ._errors import InputError
from ._native import Tensor, shape_remedy, type_remedy

# For each type, that of its arrays, and then the others that are taken for it bit for bit: as in
# `.npy` files, integers are signless, and a format that NumPy lacks may come as raw codes.
# Unsigned bytes are no fp4 or fp6, since files pack several codes into each.
_NUMPY: dict[str, tuple[Any, ...]] = {
    "bool": (np.bool_,),
    "int4": (np.int8,),
    "int8": (np.int8, np.uint8),
    "int16": (np.int16, np.uint16),
    "int32": (np.int32,),
    "int48": (np.int64,),
    "int64": (np.int64,),
    "shape": (np.int64,),
    "fp4e2m1": (ml_dtypes.float4_e2m1fn, "V1"),
    "fp6e2m3": (ml_dtypes.float6_e2m3fn, "V1"),
    "fp6e3m2": (ml_dtypes.float6_e3m2fn, "V1"),
    "fp8e4m3": (ml_dtypes.float8_e4m3fn, "V1", np.uint8),
    "fp8e5m2": (ml_dtypes.float8_e5m2, "V1", np.uint8),
    "fp8ue8m0": (ml_dtypes.float8_e8m0fnu, "V1", np.uint8),
    "mxint8": (np.int8, "V1", np.uint8),
    "fp16": (np.float16,),
    "bf16": (ml_dtypes.bfloat16, "V2", np.uint16),
    "fp32": (np.float32,),
    "fp64": (np.float64,),
}
_DTYPES = {name: np.dtype(types[0]) for name, types in _NUMPY.items()}
# Keyed by the scalar type too: `ml_dtypes` has dtypes that NumPy finds equal to raw bytes.
_ACCEPTED = {
    name: {(np.dtype(each).type, np.dtype(each)) for each in types}
    for name, types in _NUMPY.items()
}
_BLOCK_PREFIX = "bs32_"


@dataclass(frozen=True)
class BlockScaled:
    """A block-scaled tensor: `values`, with one of `scales` for each 32 along the last axis."""

    values: np.ndarray
    scales: np.ndarray


class _SupportsArray(Protocol):
    def __array__(self) -> np.ndarray: ...


ArrayLike: TypeAlias = _SupportsArray | BlockScaled
Arrays: TypeAlias = ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]
# An `np.ndarray` or a `BlockScaled`. Only the graph tells which, and a union would make every
# caller check.
Array: TypeAlias = Any
RawInfo: TypeAlias = tuple[str, str, list[int | None] | None]


@dataclass(frozen=True)
class TensorInfo:
    """What a graph declares of a tensor."""

    name: str
    type: str
    """The TOSA type, such as `int8`, `bf16` or `bs32_fp4e2m1`."""
    shape: tuple[int | None, ...] | None
    """`None` stands for a dimension, or a rank, that follows from the inputs."""

    @property
    def dtype(self) -> np.dtype:
        """The type of its arrays or, if it is block-scaled, of its values."""
        return _DTYPES[self.type.removeprefix(_BLOCK_PREFIX)]


def to_infos(raw: Iterable[RawInfo]) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(name, type_, None if dims is None else tuple(dims)) for name, type_, dims in raw
    )


class Outputs(tuple[Array, ...]):
    """A run's arrays, in order. One can also be had by its tensor's name."""

    names: tuple[str, ...]

    def __new__(cls, arrays: Iterable[Array], names: tuple[str, ...] = ()) -> Self:
        outputs = super().__new__(cls, arrays)
        outputs.names = names
        return outputs

    def __getitem__(self, key: Any) -> Array:
        if isinstance(key, str):
            if key not in self.names:
                raise KeyError(f"there is no output {key!r}; these are: {_listed(self.names)}")
            key = self.names.index(key)
        return super().__getitem__(key)


def _listed(names: Iterable[object]) -> str:
    return ", ".join(map(repr, names))


def in_order(given: Arrays, infos: Sequence[TensorInfo], role: str) -> Sequence[ArrayLike]:
    """One array for each of `infos`, from a sequence, a mapping by name, or a single array."""
    if not isinstance(given, list | tuple):
        if isinstance(given, Mapping):
            return _by_name(given, [info.name for info in infos], role)
        if isinstance(given, BlockScaled) or hasattr(given, "__array__"):
            given = [cast(ArrayLike, given)]
        elif not isinstance(given, Sequence) or isinstance(given, str | bytes):
            raise TypeError(
                f"{role}s must be a sequence or mapping of arrays, not {type(given).__name__}"
            )
    if len(given) != len(infos):
        names = _listed(info.name for info in infos)
        raise InputError(
            f"the graph has {len(infos)} {role}s ({names}), but {len(given)} were given"
        )
    return given


def _by_name(given: Mapping[str, ArrayLike], names: list[str], role: str) -> list[ArrayLike]:
    if unknown := given.keys() - names:
        unknown_names = _listed(sorted(unknown, key=str))
        raise InputError(f"the graph has no {role} {unknown_names}; it has {_listed(names)}")
    if missing := [name for name in names if name not in given]:
        raise InputError(f"no array is given for {role} {_listed(missing)}")
    return [given[name] for name in names]


def to_tensors(
    given: Arrays, infos: Sequence[TensorInfo], role: str, precise: bool = False
) -> list[Tensor]:
    pairs = zip(in_order(given, infos, role), infos, strict=True)
    return [to_tensor(array, info, role, precise) for array, info in pairs]


def to_tensor(given: ArrayLike, info: TensorInfo, role: str, precise: bool = False) -> Tensor:
    """The tensor that `info` declares. In precise mode a float may come as fp64."""
    try:
        if not info.type.startswith(_BLOCK_PREFIX):
            return _plain_tensor(given, info.type, info.shape, precise)
        if not isinstance(given, BlockScaled):
            raise TypeError(f"it must be a BlockScaled, not {type(given).__name__}")
        value_type = info.type.removeprefix(_BLOCK_PREFIX)
        values = _plain_tensor(given.values, value_type, info.shape, precise)
        scale_type = "fp64" if value_type == "fp64" else "fp8ue8m0"
        return values.with_scales(_plain_tensor(given.scales, scale_type, None, precise))
    except (InputError, TypeError) as error:
        kind = InputError if isinstance(error, InputError) else TypeError
        raise kind(f"{role} {info.name!r}: {error}") from None


def _plain_tensor(
    given: object, type_: str, shape: tuple[int | None, ...] | None, precise: bool
) -> Tensor:
    # A list has no element type, and NumPy's guess would seldom be the graph's.
    if not hasattr(given, "__array__"):
        raise TypeError(f"it must be an array, not {type(given).__name__}")
    array = np.asarray(given)
    if array.shape != shape and not _admits(shape, array.shape):
        declared = ", ".join("?" if size is None else str(size) for size in shape or ())
        remedy = shape_remedy(array.shape, shape or ())
        raise InputError(f"it has shape {list(array.shape)}, but [{declared}] is needed{remedy}")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if (array.dtype.type, array.dtype) not in _ACCEPTED[type_]:
        if type_ == "int4" and array.dtype.type is ml_dtypes.int4:
            array = array.astype(np.int8)
        elif precise and array.dtype == np.float64 and type_.startswith(("fp", "bf", "mx")):
            type_ = "fp64"
        else:
            remedy = type_remedy(array.dtype.str[1:], type_)
            raise InputError(
                f"it holds {array.dtype}, but {type_} ({_DTYPES[type_]}) is needed{remedy}"
            )
    return Tensor(type_, array.shape, array.ravel().view(np.uint8))


def any_tensor(array: np.ndarray, what: str) -> Tensor:
    """A tensor with the values of an array that no graph declares."""
    if array.dtype.kind not in "biufV" or array.dtype.type is np.void:
        raise InputError(f"{what} holds {array.dtype}, and no real numbers")
    same = (
        name for name in ("bool", "int8", "int16", "int32", "fp32") if array.dtype == _DTYPES[name]
    )
    type_ = next(same, "int64" if array.dtype.kind in "iu" else "fp64")
    return _plain_tensor(array.astype(_DTYPES[type_], copy=False), type_, None, False)


def is_unsigned(given: ArrayLike) -> bool:
    return not isinstance(given, BlockScaled) and np.asarray(given).dtype.kind == "u"


def _admits(declared: tuple[int | None, ...] | None, actual: tuple[int, ...]) -> bool:
    return declared is None or (
        len(declared) == len(actual)
        and all(dim in (None, size) for dim, size in zip(declared, actual, strict=True))
    )


def to_array(tensor: Tensor) -> Array:
    """A new, writable array, or for a block-scaled tensor two."""
    if (both := tensor.values_and_scales()) is not None:
        return BlockScaled(*map(to_array, both))
    type_, shape, data = tensor.parts()
    return np.ndarray(shape, _DTYPES[type_], data)
