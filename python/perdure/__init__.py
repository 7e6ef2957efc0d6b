"""Memory that outlives crashes: `Store` keeps versions of NumPy arrays, and `Heap` keeps ordered maps."""

from perdure import _native
from perdure._errors import (
    CollectedError,
    Error,
    ErrorCode,
    FollowTimeoutError,
    InvalidArgumentError,
    MisuseError,
    NotFoundError,
    OutOfMemoryError,
    StorageError,
    UnsupportedTypeError,
    WriterDiedError,
)
from perdure._heap import Heap
from perdure._layout import Layout
from perdure._map import Map
from perdure._status import Status, VersionInfo, WriterState
from perdure._store import Store

__version__: str = _native.version

__all__ = [
    "CollectedError",
    "Error",
    "ErrorCode",
    "FollowTimeoutError",
    "Heap",
    "InvalidArgumentError",
    "Layout",
    "Map",
    "MisuseError",
    "NotFoundError",
    "OutOfMemoryError",
    "Status",
    "StorageError",
    "Store",
    "UnsupportedTypeError",
    "VersionInfo",
    "WriterDiedError",
    "WriterState",
]

# Tracebacks and pickles should not name the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
