#!/usr/bin/env python3
"""Follows the store of a running heat solver, and plots each version of the whole plate."""

import argparse
import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import perdure

try:
    from matplotlib import pyplot
except ModuleNotFoundError:
    sys.exit("plot.py needs matplotlib. In Perdure's source folder, run: pip install '.[plot]'")

ARRAY = "temperature"
REDRAW_SECONDS = 0.1


class PlotError(Exception):
    pass


class Plot:
    """One figure, which goes to PNG files in `folder`, or else to a window."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            pyplot.switch_backend("agg")
        self.figure, self.axes = pyplot.subplots()
        if not folder and self.figure.canvas.required_interactive_framework is None:
            raise PlotError("no window can be opened here. Give --out DIR")
        self.image = self.axes.imshow([[0.0]], cmap="inferno")
        self.figure.colorbar(self.image, label=ARRAY)
        self.axes.set(xlabel="column", ylabel="row")
        self.limits = (np.inf, -np.inf)
        if not folder:
            pyplot.show(block=False)

    def draw(self, plate: NDArray[np.float64], version: int, step: object) -> None:
        # The scale only widens, so that a colour keeps its meaning while the plate cools.
        known = plate[np.isfinite(plate)]
        self.limits = (known.min(initial=self.limits[0]), known.max(initial=self.limits[1]))
        if self.limits[0] <= self.limits[1]:
            self.image.set_clim(*self.limits)
        self.image.set_data(plate)
        self.image.set_extent((0, plate.shape[1], plate.shape[0], 0))
        self.axes.set_title(f"step {step}", parse_math=False)
        if self.folder:
            file = self.folder / f"heat-{version:06}.png"
            self.figure.savefig(file)
            print(file, flush=True)
        else:
            self.figure.canvas.draw_idle()
        self.keep_alive()

    def keep_alive(self) -> None:
        if self.folder:
            return
        if not pyplot.fignum_exists(self.figure.number):
            sys.exit(0)
        self.figure.canvas.flush_events()


def open_ranks(path: Path, stack: contextlib.ExitStack) -> list[perdure.Store]:
    def open_rank(rank: int) -> perdure.Store:
        return stack.enter_context(perdure.Store(path, rank=rank, readonly=True))

    first = open_rank(0)
    # Only a store that was opened collectively knows how many ranks it has.
    ranks = range(first.status().ranks) or perdure.Store.ranks(path)
    return [first, *map(open_rank, ranks[1:])]


def common_versions(stores: list[perdure.Store], after: int, idle: Callable[[], None]) -> Iterator[int]:
    """The versions that every rank has. Each stays readable until the next is asked for."""
    while True:
        try:
            offered = [next(store.follow(after, timeout=REDRAW_SECONDS), 0) for store in stores]
        except perdure.FollowTimeoutError:
            idle()
            continue
        if 0 in offered:
            return
        if min(offered) == max(offered):
            after = offered[0]
            yield after
        else:
            after = max(offered) - 1


def assemble(stores: list[perdure.Store], version: int) -> NDArray[np.float64]:
    first = stores[0].layout(ARRAY, version)
    if len(first.shape) != 2:
        raise PlotError(f"'{ARRAY}' has the shape {first.shape}, and is not a plate")
    plate = np.full(first.global_shape or first.shape, np.nan)
    for store in stores:
        plate[store.layout(ARRAY, version).slices] = store.get(ARRAY, version)
    return plate


def follow(arguments: argparse.Namespace, plot: Plot) -> None:
    plotted = 0
    deadline = time.monotonic() + arguments.wait
    while True:
        try:
            # A restart may replace a rank's directory, so each life of the solver is opened afresh.
            with contextlib.ExitStack() as stack:
                stores = open_ranks(arguments.store, stack)
                for version in common_versions(stores, plotted, plot.keep_alive):
                    step = stores[0].attributes(version).get("step", "unknown")
                    plot.draw(assemble(stores, version), version, step)
                    plotted, deadline = version, time.monotonic() + arguments.wait
                return
        except perdure.WriterDiedError:
            if not arguments.restarts:
                raise
            deadline = time.monotonic() + arguments.wait
        except (perdure.NotFoundError, perdure.StorageError):
            # A rank's directory may be yet to come, or on its way back from the archive.
            if time.monotonic() >= deadline:
                raise
        plot.keep_alive()
        time.sleep(REDRAW_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", metavar="STORE", type=Path, help="the solver's store")
    parser.add_argument("--out", metavar="DIR", type=Path, help="write PNG files there, and open no window")
    parser.add_argument(
        "--wait", metavar="SECONDS", type=float, default=30, help="how long a rank may be missing (30)"
    )
    parser.add_argument("--restarts", action="store_true", help="if the solver dies, wait for its restart")
    arguments = parser.parse_args()
    if not 0 <= arguments.wait <= 86_400:
        parser.error("--wait takes 0 to 86400 seconds")
    try:
        follow(arguments, Plot(arguments.out))
        if not arguments.out:
            pyplot.show()
    except (perdure.Error, OSError, PlotError) as error:
        print(f"plot.py: {error}", file=sys.stderr)
        return 1 if isinstance(error, perdure.WriterDiedError) else 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
