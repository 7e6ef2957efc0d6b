"""A heap's ordered map, as a mutable mapping."""

from collections.abc import ItemsView, Iterator, MutableMapping, ValuesView
from typing import TypeAlias, TypeVar, overload

from perdure import _native
from perdure._arguments import encode
from perdure._errors import UnsupportedTypeError

Data: TypeAlias = bytes | bytearray | memoryview | str
_Default = TypeVar("_Default")
_NO_DEFAULT = object()

# A scan starts with few items, since many want only the first.
_FIRST_BATCH = 8
_LARGEST_BATCH = 1024


class Map(MutableMapping[bytes, bytes]):
    """Bytes to bytes, in the order of the keys. A str counts as its UTF-8. Get one from `Heap.map`.

    Each change is atomic alone, or part of the thread's open section. The map may change while it is
    iterated: each key that is present throughout comes once.
    """

    def __init__(self, heap: object, handle: _native.Map) -> None:
        self._heap = heap  # Which would close if it were collected.
        self._handle = handle

    def __getitem__(self, key: Data) -> bytes:
        value = self._handle.get(_bytes(key))
        if value is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: Data, value: Data) -> None:
        self._handle.put(_bytes(key), _bytes(value))

    def __delitem__(self, key: Data) -> None:
        if not self._handle.erase(_bytes(key)):
            raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, Data) and self._handle.contains(_bytes(key))

    def __len__(self) -> int:
        return self._handle.size()

    def __iter__(self) -> Iterator[bytes]:
        return (key for key, _ in self._scan(None, reverse=False, with_values=False))

    def __reversed__(self) -> Iterator[bytes]:
        return (key for key, _ in self._scan(None, reverse=True, with_values=False))

    def items(self) -> ItemsView[bytes, bytes]:
        return _Items(self)

    def values(self) -> ValuesView[bytes]:
        return _Values(self)

    @overload
    def get(self, key: Data, /) -> bytes | None: ...
    @overload
    def get(self, key: Data, /, default: _Default) -> bytes | _Default: ...
    def get(self, key: Data, /, default: object = None) -> object:
        value = self._handle.get(_bytes(key))
        return default if value is None else value

    @overload
    def pop(self, key: Data, /) -> bytes: ...
    @overload
    def pop(self, key: Data, /, default: _Default) -> bytes | _Default: ...
    def pop(self, key: Data, /, default: object = _NO_DEFAULT) -> object:
        """Atomic, as a dict's is."""
        while (value := self.get(key)) is not None:
            if self.compare_and_swap(key, value, None):
                return value
        if default is _NO_DEFAULT:
            raise KeyError(key)
        return default

    def setdefault(self, key: Data, default: Data = b"", /) -> bytes:
        """Atomic, as a dict's is."""
        value = _bytes(default)
        while not self.compare_and_swap(key, None, value):
            if (present := self.get(key)) is not None:
                return present
        return value

    def clear(self) -> None:
        for key in self:
            self._handle.erase(key)

    def scan(self, start: Data | None = None, *, reverse: bool = False) -> Iterator[tuple[bytes, bytes]]:
        """The items from the key `start` upward, or downward."""
        return self._scan(_bytes_or_none(start), reverse, with_values=True)

    def compare_and_swap(self, key: Data, expected: Data | None, desired: Data | None) -> bool:
        """If `key` holds `expected`, stores `desired` and returns true. None means absent in both."""
        return self._handle.compare_and_swap(_bytes(key), _bytes_or_none(expected), _bytes_or_none(desired))

    def _scan(self, start: bytes | None, reverse: bool, with_values: bool) -> Iterator[tuple[bytes, bytes]]:
        count = _FIRST_BATCH
        batch = self._handle.scan(start, bool(reverse), with_values, count)
        while batch:
            yield from batch
            last = batch[-1][0]
            count = min(4 * count, _LARGEST_BATCH)
            batch = self._handle.scan(last, bool(reverse), with_values, count)
            if batch and batch[0][0] == last:
                del batch[0]


# The inherited views would look each key up again, and fail if it had gone meanwhile.
class _Items(ItemsView[bytes, bytes]):
    _mapping: Map

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        return self._mapping.scan()


class _Values(ValuesView[bytes]):
    _mapping: Map

    def __iter__(self) -> Iterator[bytes]:
        return (value for _, value in self._mapping.scan())


def _bytes(data: Data) -> bytes:
    if isinstance(data, bytes):
        return data
    if isinstance(data, str):
        return encode(data, "a key or a value")
    if isinstance(data, bytearray | memoryview):
        return bytes(data)
    raise UnsupportedTypeError(f"a map's keys and values are bytes or str, not {type(data).__name__}")


def _bytes_or_none(data: Data | None) -> bytes | None:
    return None if data is None else _bytes(data)
