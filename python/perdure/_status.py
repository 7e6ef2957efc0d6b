"""What a store says of itself."""

import enum
from dataclasses import dataclass
from datetime import datetime

from perdure._layout import Layout


class WriterState(enum.Enum):
    RUNNING = 1
    FINISHED = 2
    DIED = 3


@dataclass(frozen=True)
class VersionInfo:
    version: int
    time: datetime
    attributes: dict[str, int | float | str]
    arrays: dict[str, Layout]
    stored_bytes: int
    """What this version added to the log."""


@dataclass(frozen=True)
class Status:
    """The fields from `taken` on are known only to the writer."""

    rank: int
    ranks: int
    """0 unless the store was opened with `comm`."""
    writer: WriterState
    oldest: int
    """The kept versions run from `oldest` to `durable`. Both are 0 if there is none."""
    durable: int
    """This version survives a power cut."""
    cut_off: int
    """How many acknowledged versions are gone, because something cut the files short."""
    taken: int
    """What the last snapshot returned."""
    mirrored: int
    """This version survives a crash of this rank's host, if the buddy's stays up."""
    archived: int
    archive_error: str
    """Why the last copy to the archive failed, or empty."""
    buddy: int
    """The rank that holds this one's stage, or -1."""
    buddy_is_remote: bool
    written_bytes: int
    """To the medium, since the open. The other three are of the last snapshot."""
    staged_bytes: int
    precopied_bytes: int
    recopied_bytes: int
