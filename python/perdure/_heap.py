"""A directory of durable maps."""

from contextlib import AbstractContextManager
from typing import Self

from perdure import _native
from perdure._arguments import Option, Path, encode, encode_options, encode_path
from perdure._closing import Closable, end_at_exit
from perdure._errors import Error, ErrorCode
from perdure._map import Map


class Heap(Closable):
    """Memory that outlives the process. Changes are durable within an epoch, or on `sync` or `close`.

    Any thread may call any method. One process writes, and any number open it with readonly=True.
    """

    def __init__(self, path: Path, options: str = "", **keywords: Option) -> None:
        """Creates the heap at `path`, or recovers the one that is there."""
        self._handle = _native.open_heap(encode_path(path), encode_options(options, keywords))
        end_at_exit(self)

    def map(self, name: str = "default") -> Map:
        """The map of that name, made on first use. `perdure put` and `get` use the default one."""
        return Map(self, self._handle.map(encode(name)))

    def write(self) -> AbstractContextManager[None]:
        """A section: after a crash the heap holds all that this thread changed in it, or none.

        It is not a lock, and not a rollback: an exception leaves the changes in place. No checkpoint is
        taken while one is open, so keep it short.
        """
        return self._handle.write()

    def sync(self) -> None:
        """Returns when all changes so far are durable. Not inside a section."""
        self._handle.sync()

    def close(self) -> None:
        """Makes all changes durable. It waits for other threads' calls and sections to end."""
        while not self._handle.try_close():
            pass

    @property
    def closed(self) -> bool:
        return self._handle.is_closed()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _try_end(self, has_failed: bool) -> bool:
        try:
            return self._handle.try_close()
        except Error as error:
            # This thread has left a section open, which must not become durable.
            if error.code != ErrorCode.MISUSE:
                raise
            return True
