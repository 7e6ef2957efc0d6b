"""Checks what users pass, and turns it into what the native module takes."""

import operator
import os
from collections.abc import Mapping
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from perdure._errors import InvalidArgumentError, UnsupportedTypeError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Option: TypeAlias = bool | int | str | os.PathLike[str] | None
Attribute: TypeAlias = int | float | str | np.bool_ | np.integer[Any] | np.floating[Any]


def encode(text: str, what: str = "a name") -> bytes:
    """A C program may store names that are not UTF-8. They come and go as `os.fsdecode` would spell them."""
    if not isinstance(text, str):
        raise UnsupportedTypeError(f"{what} must be a str, not {type(text).__name__}")
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise InvalidArgumentError(f"{what} is not valid Unicode: {error}") from None


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise InvalidArgumentError(f"{path!r} is not a path")
    return encoded


def whole_number(value: SupportsIndex, what: str, least: int = -(2**63), most: int = 2**63 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise UnsupportedTypeError(f"{what} must be an integer, not {type(value).__name__}") from None
    if not least <= number <= most:
        raise InvalidArgumentError(f"{what} must be from {least} to {most}, not {number}")
    return number


def encode_options(options: str, keywords: Mapping[str, Option]) -> bytes:
    """Keywords come last, so they win. None leaves an option out."""
    settings = [encode(options, "options")]
    for key, value in keywords.items():
        if value is None:
            continue
        if isinstance(value, bool | np.bool_):
            text = "on" if value else "off"
        else:
            text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        if "," in text or "\0" in text:
            raise InvalidArgumentError(f"bad option: the value of {key} cannot hold a comma or a zero byte")
        settings.append(encode(f"{key}={text}", "an option"))
    return b",".join(settings)


def encode_attributes(attributes: Mapping[str, Attribute]) -> dict[bytes, int | float | bytes]:
    return {encode(name): _encode_attribute(name, value) for name, value in attributes.items()}


def _encode_attribute(name: str, value: object) -> int | float | bytes:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, str):
        return encode(value, f"the attribute {name!r}")
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, int | np.integer | np.bool_) and not isinstance(value, np.timedelta64):
        return whole_number(int(value), f"the attribute {name!r}")
    raise UnsupportedTypeError(
        f"the attribute {name!r} must be an int, a float or a str, not {type(value).__name__}"
    )
