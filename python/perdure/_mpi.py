"""The `pd_group` of <perdure/group.h>, on mpi4py. So the package itself links no MPI."""

import array
import contextlib
from collections.abc import Iterator

from mpi4py import MPI

from perdure._errors import InvalidArgumentError, MisuseError, UnsupportedTypeError

# A search cannot be cancelled, and may yet write its result.
_abandoned: list["Group"] = []


@contextlib.contextmanager
def together(comm: MPI.Comm) -> Iterator[None]:
    """If the block fails on one rank it fails on all, or the others would wait for that one for ever."""
    if not isinstance(comm, MPI.Comm):
        raise UnsupportedTypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    _require_mpi()
    if comm == MPI.COMM_NULL or comm.Is_inter():
        raise InvalidArgumentError("comm must be an intracommunicator, and not null")
    try:
        yield
    except Exception as error:
        comm.allgather(str(error))
        raise
    for rank, message in enumerate(comm.allgather(None)):
        if message is not None:
            raise InvalidArgumentError(f"rank {rank} has failed: {message}")


class Group:
    """The native module calls these methods. Its memory lasts only for the call, so each releases it."""

    def __init__(self, comm: MPI.Comm) -> None:
        self.rank = comm.Get_rank()
        self.size = comm.Get_size()
        # The store's own copies, so that its messages never meet the program's.
        self._in_order = comm.Dup()
        self._searches = comm.Dup()
        self._search: MPI.Request | None = None
        self._least = array.array("q", [0, 0])

    def all_gather(self, own: memoryview, everyones: memoryview) -> None:
        with own, everyones:
            _require_mpi()
            self._in_order.Allgather([own, MPI.BYTE], [everyones, MPI.BYTE])

    def exchange(self, to: int, sent: memoryview, source: int, received: memoryview) -> None:
        with sent, received:
            _require_mpi()
            self._in_order.Sendrecv(
                [sent, MPI.BYTE],
                dest=MPI.PROC_NULL if to < 0 else to,
                recvbuf=[received, MPI.BYTE],
                source=MPI.PROC_NULL if source < 0 else source,
            )

    def start_minimum(self, own: memoryview) -> None:
        with own:
            _require_mpi()
            self._least = array.array("q", bytes(own))
            self._search = self._searches.Iallreduce(MPI.IN_PLACE, [self._least, MPI.INT64_T], MPI.MIN)

    def finish_minimum(self, wait: int, least: memoryview) -> bool:
        with least:
            _require_mpi()
            assert self._search is not None
            if wait:
                self._search.Wait()
            # Each test may move the search on by only one step.
            elif not any(self._search.Test() for _ in range(32)):
                return False
            self._search = None
            least[:] = self._least.tobytes()
            return True

    def release(self, is_in_step: int) -> None:
        if self._search is not None:
            _abandoned.append(self)
        elif is_in_step and not MPI.Is_finalized():
            self._in_order.Free()
            self._searches.Free()


def _require_mpi() -> None:
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise MisuseError("MPI is not running. Open a store after MPI.Init, and close it before MPI.Finalize")
