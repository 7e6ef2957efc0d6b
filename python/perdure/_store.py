"""Named arrays in numbered versions."""

from __future__ import annotations

import contextlib
import enum
import weakref
from collections.abc import Iterator
from datetime import UTC, datetime
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from perdure import _native
from perdure._arguments import (
    Attribute,
    Option,
    Path,
    decode,
    encode,
    encode_attributes,
    encode_options,
    encode_path,
    whole_number,
)
from perdure._closing import Closable, end_at_exit
from perdure._errors import Error, InvalidArgumentError, UnsupportedTypeError
from perdure._follow import Follower
from perdure._layout import Layout, Order, ShapeLike, fields_of, flatten, layout_of, order_of, unflatten
from perdure._signals import handlers_deferred
from perdure._status import Status, VersionInfo, WriterState

if TYPE_CHECKING:
    from mpi4py import MPI


class _Ending(enum.IntEnum):
    CLOSE = 0
    ALONE = 1  # Waits for no other rank.
    ABANDON = 2


class Store(Closable):
    """One rank's arrays. A simulation snapshots into it and restarts from it, and others follow it live.

    Any thread may call any method. Nothing may write to an array during a snapshot.
    """

    _has_ranks = False

    def __init__(
        self,
        path: Path,
        options: str = "",
        *,
        rank: SupportsIndex = 0,
        comm: MPI.Comm | None = None,
        **keywords: Option,
    ) -> None:
        """Creates or recovers the part of `rank` in the directory `path`.

        Options are a string such as "keep=3,delta=on", or keywords such as readonly=True. With `comm` the
        open is collective: each rank opens its own part, at the newest version that all have.
        """
        if comm is None:
            self._handle = _native.open_store(
                encode_path(path), _rank(rank), encode_options(options, keywords)
            )
        else:
            from perdure import _mpi

            with _mpi.together(comm):
                if rank != 0:
                    raise InvalidArgumentError("give rank or comm, not both")
                directory, settings = encode_path(path), encode_options(options, keywords)
            self._has_ranks = True
            with self._in_step():
                self._handle = _native.open_group_store(directory, _mpi.Group(comm), settings)
        if self._handle.is_writer():
            end_at_exit(self)

    @classmethod
    def connect(cls, address: str, options: str = "", *, rank: SupportsIndex = 0, **keywords: Option) -> Self:
        """A reader of the store that `perdure stream serve` offers at "HOST:PORT". It may need a `token`."""
        store = cls.__new__(cls)
        settings = encode_options(options, keywords)
        store._handle = _native.connect(encode(address, "an address"), _rank(rank), settings)
        return store

    @staticmethod
    def ranks(path: Path) -> list[int]:
        """The ranks that have a part in `path`, in order."""
        return _native.ranks(encode_path(path))

    def close(self) -> None:
        """Tells readers that the writer has finished. It takes no snapshot. With `comm` it is collective."""
        self._end(_Ending.CLOSE)

    def abandon(self) -> None:
        """For a program that is failing: waits for no other rank, and readers see that the writer died."""
        self._end(_Ending.ABANDON)

    @property
    def closed(self) -> bool:
        return self._handle.is_closed()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None or (isinstance(error, SystemExit) and error.code in (0, None)):
            self.close()
        else:
            self.abandon()

    # Writing. A version holds every array of the one before, until `remove`.

    def array(
        self,
        name: str,
        shape: ShapeLike,
        dtype: DTypeLike = np.float64,
        *,
        global_offset: ShapeLike | None = None,
        global_shape: ShapeLike | None = None,
        order: Order = "C",
    ) -> NDArray[Any]:
        """An array that each snapshot stores. It holds its content in the latest version, or else zeros.

        Change it in place, as with `a[...] = b`. It stays usable after `remove` and `close`.
        """
        fields = fields_of(dtype, shape, global_offset, global_shape, order)
        return unflatten(self._handle.create(encode(name), fields), fields)

    def attach(
        self,
        name: str,
        array: NDArray[Any],
        *,
        global_offset: ShapeLike | None = None,
        global_shape: ShapeLike | None = None,
    ) -> bool:
        """As `array`, for a contiguous array that the program has. The store keeps it alive.

        If the latest version has that name, its content is read into the array, and the result is true.
        """
        if not isinstance(array, np.ndarray):
            raise UnsupportedTypeError(f"attach takes a NumPy array, not {type(array).__name__}")
        _refuse_mask(array)
        fields = fields_of(array.dtype, array.shape, global_offset, global_shape, order_of(array))
        if not array.flags.writeable or not (array.flags.c_contiguous or array.flags.f_contiguous):
            raise InvalidArgumentError(f"to attach {name!r}, it must be writable and contiguous. Or use put")
        flat = flatten(array)
        # NumPy refuses to resize, and so to move, an array that has a weak reference.
        owner = flat
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        return self._handle.attach(encode(name), fields, flat, (array, flat, weakref.ref(owner)))

    def remove(self, name: str) -> None:
        """Leaves the array out of later versions. The name may then be used with any shape."""
        self._handle.remove(encode(name))

    def snapshot(self, /, **attributes: Attribute) -> int:
        """Stores all arrays atomically, and returns the new version. It is durable, unless `stage` is set."""
        with self._in_step():
            try:
                encoded = encode_attributes(attributes)
            except Exception:
                # With a stage the other ranks are waiting. An empty name fails the snapshot on them all.
                with contextlib.suppress(Error):
                    self._handle.snapshot({b"": 0})
                raise
            return self._handle.snapshot(encoded)

    def put(
        self,
        name: str,
        value: ArrayLike | None = None,
        *,
        global_offset: ShapeLike | None = None,
        global_shape: ShapeLike | None = None,
        **attributes: Attribute,
    ) -> int:
        """Makes a version in which only this array has changed, and returns it.

        Without `value`, the name is one from `array` or `attach`. With it, the name must not be.
        """
        if value is None:
            if global_offset is not None or global_shape is not None:
                raise InvalidArgumentError("put takes global_offset and global_shape only with a value")
            with self._in_step():
                return self._handle.put(encode(name), encode_attributes(attributes))
        _refuse_mask(value)
        array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else np.asarray(value)
        fields = fields_of(array.dtype, array.shape, global_offset, global_shape, order_of(array))
        with self._in_step():
            return self._handle.put_bytes(encode(name), fields, flatten(array), encode_attributes(attributes))

    def finished_with(self, name: str) -> None:
        """A hint that the array will not change before the next snapshot. A wrong one costs only time."""
        self._handle.finished_with(encode(name))

    def sync(self) -> None:
        """Returns when every snapshot so far is durable."""
        self._handle.sync()

    # Reading. A version of None means the newest.

    def get(self, name: str, version: SupportsIndex | None = None) -> NDArray[Any]:
        """One version of an array, read-only. It stays usable after collection and `close`."""
        fields, flat = self._handle.view(encode(name), self._version(version))
        return unflatten(flat, fields)

    def layout(self, name: str, version: SupportsIndex | None = None) -> Layout:
        return layout_of(self._handle.layout(encode(name), self._version(version)))

    def describe(self, version: SupportsIndex | None = None) -> VersionInfo:
        number = self._version(version)
        time_ns, attributes, arrays, stored_bytes = self._handle.describe(number)
        return VersionInfo(
            number,
            datetime.fromtimestamp(time_ns / 1e9, UTC),
            {
                decode(key): decode(each) if isinstance(each, bytes) else each
                for key, each in attributes.items()
            },
            {decode(name): layout_of(fields) for name, fields in arrays.items()},
            stored_bytes,
        )

    def attributes(self, version: SupportsIndex | None = None) -> dict[str, Any]:
        """What that version's snapshot was given. Empty, with no version, if the store has none yet."""
        number = self._version(version)
        return {} if version is None and number == 0 else self.describe(number).attributes

    def latest(self) -> int:
        """The newest durable version, or 0. It stays readable to this reader until the next call."""
        return self._handle.latest()

    def versions(self) -> range:
        """The durable versions that are kept now."""
        status = self.status()
        return range(max(status.oldest, 1), status.durable + 1)

    def status(self) -> Status:
        fields = self._handle.status()
        fields.update(writer=WriterState(fields["writer"]), archive_error=decode(fields["archive_error"]))
        return Status(**fields)

    def follow(
        self, after: SupportsIndex = 0, timeout: float | None = None, *, wait_for_restart: bool = False
    ) -> Iterator[int]:
        """Gives each kept version above `after`, sleeping for new ones, until the writer closes the store.

        If the writer dies, it gives the remaining versions and raises `WriterDiedError`, unless
        `wait_for_restart` is set. After a restart that went back, it gives the later numbers again. It
        raises `FollowTimeoutError` if a version takes more than `timeout` seconds.

        The version last given and all later ones are not collected until `release` or `close`. So each
        follower needs a `Store` of its own.
        """
        return Follower(self._wait, whole_number(after, "after", least=0), timeout, wait_for_restart)

    def release(self) -> None:
        """Gives up the versions that `latest` and `follow` hold."""
        self._handle.release()

    def _wait(self, after: int, timeout_ms: int) -> tuple[int, int]:
        # As a method, it keeps this store open for as long as its follower lives.
        return self._handle.wait(after, timeout_ms)

    def _version(self, version: SupportsIndex | None) -> int:
        if version is not None:
            return whole_number(version, "a version")
        # A writer means its last snapshot, even one that is still staged.
        return self.status().taken if self._handle.is_writer() else self.latest()

    def _end(self, ending: _Ending) -> None:
        while True:
            with self._in_step():
                if self._handle.try_end(ending):
                    return

    def _in_step(self) -> contextlib.AbstractContextManager[None]:
        return handlers_deferred() if self._has_ranks else contextlib.nullcontext()

    def _try_end(self, has_failed: bool) -> bool:
        return self._handle.try_end(_Ending.ABANDON if has_failed else _Ending.ALONE)


def _rank(rank: SupportsIndex) -> int:
    return whole_number(rank, "rank", least=0, most=2**31 - 1)


def _refuse_mask(value: object) -> None:
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise UnsupportedTypeError("a store would lose the mask of a masked array. Store data and mask apart")
