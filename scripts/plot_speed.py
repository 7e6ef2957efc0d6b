"""Draws docs/speed.svg from the tables of the benchmark pages. Run it when one of their figures changes."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from markdown_pages import ROOT, read_page

MET, MISSED, INK, FAINT = "#2a6fb0", "#d1561b", "#222222", "#e4e4e4"


@dataclass(frozen=True)
class Comparison:
    label: str
    ratios: list[float]
    target: float | None = None

    def misses(self, ratio: float) -> bool:
        return self.target is not None and ratio < self.target

    def summary(self) -> str:
        low, high = min(self.ratios), max(self.ratios)
        span = f"{low:g}" if low == high else f"{low:g} to {high:g}"
        return span if self.target is None else f"{span} (target {self.target:g})"


class Table:
    """The first table under a heading."""

    def __init__(self, page: str, anchor: str) -> None:
        self.head, *self.rows = read_page(ROOT / "docs" / f"{page}.md").tables[anchor][0]

    def cell(self, row: str, column: str, below: int = 0) -> str:
        labels = [cells[0] for cells in self.rows]
        return self.rows[labels.index(row) + below][self.head.index(column)]

    def figures(self, rows: list[str], columns: list[str], below: int = 0) -> list[float]:
        cells = " ".join(self.cell(row, column, below) for row in rows for column in columns)
        return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", cells)]


def map_comparisons() -> list[Comparison]:
    table = Table("benchmarks", "figures")
    peers = {
        "`durability=none`": "itself without durability",
        "`absl::btree_map`": "volatile absl::btree_map",
        "LMDB": "LMDB",
        "RocksDB": "RocksDB",
    }
    updates = [
        Comparison(
            f"Map, half updates vs {name}",
            table.figures(["A", "A, 9 rounds"], [column]),
            table.figures(["A's target"], [column])[0],
        )
        for column, name in peers.items()
    ]
    return [
        *updates,
        Comparison("Map, only reads vs LMDB", table.figures(["C"], ["LMDB"])),
        Comparison("Map, scans vs volatile absl::btree_map", table.figures(["E"], ["`absl::btree_map`"])),
    ]


def transaction_comparisons() -> list[Comparison]:
    table = Table("transaction-benchmarks", "against-libpmemobj")
    structures = [cells[0] for cells in table.rows if cells[0] != "Target"]
    columns = {
        "`redo` on the SSD": "redo, SSD",
        "`redo`": "redo, emulated PM",
        "`undo`": "undo, emulated PM",
    }
    return [
        Comparison(
            f"Transactions, {name} vs libpmemobj",
            table.figures(structures, [column]),
            table.figures(["Target"], [column])[0],
        )
        for column, name in columns.items()
    ]


def server_comparisons() -> list[Comparison]:
    table = Table("server-benchmarks", "figures")
    # Where a row has the rates, the one below it has the ratios.
    rows = {
        "Server, 64 B vs volatile memcached": ("`epoch`, depth 1: requests a second", 1),
        "Server, 64 B, pipelined vs volatile memcached": ("`epoch`, depth 32: requests a second", 1),
        "Server, 1 KiB vs volatile memcached": ("1 KiB values, depth 1, over memcached's", 0),
        "Server, 1 KiB, pipelined vs volatile memcached": ("1 KiB values, depth 32, over memcached's", 0),
        "Server, sync vs Redis with fsync always": ("`sync`, 64 connections: requests a second", 1),
    }
    return [
        Comparison(
            label,
            table.figures([row], ["5% writes", "50%", "95%"], below),
            next(iter(table.figures([row], ["Target"], below)), None),
        )
        for label, (row, below) in rows.items()
    ]


def comparisons() -> list[Comparison]:
    return [*map_comparisons(), *transaction_comparisons(), *server_comparisons()]


def draw(rows: list[Comparison]) -> Figure:
    figure = Figure(figsize=(10, 0.3 * len(rows) + 1.2), layout="constrained")
    axes = figure.subplots()
    axes.set_xscale("log")
    axes.axvline(1, color=INK, linewidth=0.8)
    for place, row in enumerate(rows):
        if row.target is not None:
            axes.plot(row.target, place, "|", color=INK, markersize=15, markeredgewidth=2)
        for ratio in row.ratios:
            marker, colour, layer = ("X", MISSED, 4) if row.misses(ratio) else ("o", MET, 3)
            axes.plot(ratio, place, marker, color=colour, markersize=8, mec="white", mew=0.6, zorder=layer)
    ticks = [0.5, 1, 2, 5, 10, 20]
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.set_xlabel("Perdure's rate over the peer's. Right of the line is faster")
    axes.set_yticks(range(len(rows)), [row.label for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.minorticks_off()
    axes.grid(color=FAINT)
    summaries = axes.secondary_yaxis("right")
    summaries.set_yticks(range(len(rows)), [row.summary() for row in rows])
    for each in (axes, summaries):
        each.tick_params(length=0)
        each.spines[:].set_visible(False)
    keys = [
        Line2D([], [], linestyle="", marker="o", color=MET, label="one workload or run"),
        Line2D(
            [], [], linestyle="", marker="X", markersize=8, color=MISSED, label="one that misses its target"
        ),
        Line2D([], [], linestyle="", marker="|", markersize=12, mew=2, color=INK, label="target"),
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    return figure


def main() -> None:
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/speed.svg"
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "perdure"}):
        draw(comparisons()).savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
