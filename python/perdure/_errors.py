"""The exceptions. None has an `__init__`, so that the native module runs no Python code to raise one."""

import enum


class ErrorCode(enum.IntEnum):
    """Why a call failed. The positive numbers are those of `pd_last_code()`."""

    INVALID_ARGUMENT = 1
    NOT_FOUND = 2
    ALREADY_EXISTS = 3
    NOT_A_HEAP = 4
    UNSUPPORTED = 5
    DAMAGED = 6
    IO = 7
    DISK_FULL = 8
    LOCKED = 9
    READONLY = 10
    ADDRESS_IN_USE = 11
    SCHEMA_MISMATCH = 12
    MISUSE = 13
    FORKED = 14
    UNSAFE_WRITE = 15
    OUT_OF_MEMORY = 16
    CONFLICT = 17
    UNFINISHED = 18
    COLLECTED = 19
    UNAVAILABLE = 20
    DENIED = 21
    WRITER_DIED = -1
    TIMEOUT = -2


class Error(Exception):
    """Any failure of a store or a heap."""

    code: ErrorCode

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class InvalidArgumentError(Error, ValueError):
    """A bad option, name or shape, or one that differs from what is stored."""

    code = ErrorCode.INVALID_ARGUMENT


class UnsupportedTypeError(InvalidArgumentError, TypeError):
    """A dtype, attribute, key or value of a type that cannot be stored."""


class NotFoundError(Error, KeyError):
    """There is no such store, heap, map, array or version."""

    code = ErrorCode.NOT_FOUND


class CollectedError(NotFoundError):
    """The store no longer keeps that version."""

    code = ErrorCode.COLLECTED


class MisuseError(Error, ValueError):
    """A call in the wrong state: after `close`, after a fork, or a change by a reader."""

    code = ErrorCode.MISUSE


class StorageError(Error, OSError):
    """The files or the connection cannot be used: they are locked, full, damaged or failing."""

    code = ErrorCode.IO


class OutOfMemoryError(Error, MemoryError):
    """The memory or the heap is full. The heap stays usable."""

    code = ErrorCode.OUT_OF_MEMORY


class WriterDiedError(Error):
    """The writer ended without closing the store, and `follow` has given all its versions."""

    code = ErrorCode.WRITER_DIED
    version: int
    """The last that it wrote."""


class FollowTimeoutError(Error, TimeoutError):
    """No version came within the timeout of `follow`."""

    code = ErrorCode.TIMEOUT


_TYPES: dict[ErrorCode, type[Error]] = {
    ErrorCode.INVALID_ARGUMENT: InvalidArgumentError,
    ErrorCode.ALREADY_EXISTS: InvalidArgumentError,
    ErrorCode.SCHEMA_MISMATCH: InvalidArgumentError,
    ErrorCode.NOT_FOUND: NotFoundError,
    ErrorCode.COLLECTED: CollectedError,
    ErrorCode.MISUSE: MisuseError,
    ErrorCode.FORKED: MisuseError,
    ErrorCode.READONLY: MisuseError,
    ErrorCode.NOT_A_HEAP: StorageError,
    ErrorCode.DAMAGED: StorageError,
    ErrorCode.IO: StorageError,
    ErrorCode.DISK_FULL: StorageError,
    ErrorCode.LOCKED: StorageError,
    ErrorCode.OUT_OF_MEMORY: OutOfMemoryError,
}

# For the native module.
TYPES_BY_NUMBER = {code.value: (_TYPES.get(code, Error), code) for code in ErrorCode}
