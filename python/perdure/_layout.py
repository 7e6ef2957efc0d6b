"""Between NumPy's arrays and the store's: flat bytes with a layout."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from perdure._arguments import whole_number
from perdure._errors import InvalidArgumentError, UnsupportedTypeError

ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Order: TypeAlias = Literal["C", "F"]
Fields: TypeAlias = tuple[int, list[int], list[int], list[int], bool]

_UNTYPED = 1
# By the numbers of `pd_type`.
_DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(code)
    for number, code in enumerate(
        ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"], start=2
    )
}
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}


@dataclass(frozen=True)
class Layout:
    """What an array's bytes mean, and where one rank's part lies in the whole."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    global_offset: tuple[int, ...] | None
    global_shape: tuple[int, ...] | None
    order: Order

    @property
    def slices(self) -> tuple[slice, ...]:
        """The index of this part in the whole: `whole[layout.slices] = part`."""
        offset = self.global_offset or (0,) * len(self.shape)
        return tuple(slice(start, start + size) for start, size in zip(offset, self.shape, strict=True))


def layout_of(fields: Fields) -> Layout:
    number, shape, global_offset, global_shape, is_column_major = fields
    return Layout(
        np.dtype(np.uint8) if number == _UNTYPED else _DTYPES[number],
        tuple(shape),
        tuple(global_offset) or None,
        tuple(global_shape) or None,
        "F" if is_column_major else "C",
    )


def fields_of(
    dtype: DTypeLike,
    shape: ShapeLike,
    global_offset: ShapeLike | None,
    global_shape: ShapeLike | None,
    order: Order,
) -> Fields:
    if order not in ("C", "F"):
        raise InvalidArgumentError(f"order must be 'C' or 'F', not {order!r}")
    sizes = _sizes(shape, "shape")
    return (
        _type_number(np.dtype(dtype)),
        sizes,
        _sizes(global_offset, "global_offset"),
        _sizes(global_shape, "global_shape"),
        # Where both orders are the same bytes NumPy cannot tell them apart, so neither does a restart.
        order == "F" and 0 not in sizes and sum(size > 1 for size in sizes) > 1,
    )


def order_of(array: NDArray[Any]) -> Order:
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"


def flatten(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The bytes of an array. They are a copy only if it is not contiguous."""
    return np.asarray(array).ravel(order_of(array)).view(np.uint8)


def unflatten(flat: NDArray[np.uint8], fields: Fields) -> NDArray[Any]:
    layout = layout_of(fields)
    return flat.view(layout.dtype).reshape(layout.shape, order=layout.order)


def _type_number(dtype: np.dtype[Any]) -> int:
    if not dtype.isnative and dtype.newbyteorder("=") in _NUMBERS:
        raise UnsupportedTypeError(
            f"a store cannot hold the big-endian dtype {dtype}. Convert it with astype('{dtype.name}')"
        )
    if dtype not in _NUMBERS:
        advice = ". Store each field as an array" if dtype.names else ""
        raise UnsupportedTypeError(
            f"a store cannot hold the dtype {dtype}, only bool, integers, float16 to float64, complex64 and "
            f"complex128{advice}"
        )
    return _NUMBERS[dtype]


def _sizes(shape: ShapeLike | None, what: str) -> list[int]:
    if shape is None:
        return []
    sizes = shape if isinstance(shape, Iterable) else [shape]
    return [whole_number(size, f"each number in {what}", least=0) for size in sizes]
