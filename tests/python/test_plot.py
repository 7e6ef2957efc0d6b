import importlib.util
import sys

import numpy as np
import pytest

from perdure import Store
from programs import PATIENCE_SECONDS, ROOT, started

PLOT = ROOT / "examples/heat/plot.py"
PLATE = np.hypot(*np.ogrid[-10:20, -10:30])


@pytest.fixture(scope="module")
def plot():
    specification = importlib.util.spec_from_file_location("plot", PLOT)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def open_solver(path):
    return [Store(path, rank=rank, keep="all") for rank in range(3)]


def solve(stores, step):
    for rank, store in enumerate(stores):
        part = store.array("temperature", (10, 40), global_offset=(10 * rank, 0), global_shape=PLATE.shape)
        part[...] = PLATE[10 * rank : 10 * rank + 10] / step
        store.snapshot(step=step)


def test_the_plate_is_put_together_from_versions_that_all_ranks_have(path, plot):
    stores = [Store(path, rank=rank, keep=4 - rank) for rank in range(3)]
    for step in range(1, 5):
        solve(stores, step)
    solve(stores[:1], 5)
    for store in stores:
        store.close()
    readers = [Store(path, rank=rank, readonly=True) for rank in range(3)]
    plates = {version: plot.assemble(readers, version) for version in plot.common_versions(readers, 0, None)}
    np.testing.assert_equal(plates, {3: PLATE / 3, 4: PLATE / 4})


def test_the_plotter_follows_a_solver_through_a_restart(path, tmp_path):
    stores = open_solver(path)
    with started([sys.executable, PLOT, path, "--out", tmp_path / "plots", "--restarts"]) as plotter:
        solve(stores, 1)
        files = [plotter.stdout.readline().strip()]
        for store in stores:
            store.abandon()
        stores = open_solver(path)
        solve(stores, 2)
        for store in stores:
            store.close()
        assert plotter.wait(PATIENCE_SECONDS) == 0
        files += plotter.stdout.read().split()
    assert files == [str(tmp_path / f"plots/heat-00000{version}.png") for version in (1, 2)]
    first, second = (file.read_bytes() for file in sorted((tmp_path / "plots").iterdir()))
    assert first.startswith(b"\x89PNG") and first != second


def test_the_plotter_tells_a_death_from_a_missing_store(path, plot, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["plot.py", str(path), "--out", f"{path}.plots", "--wait", "0"])
    assert plot.main() == 2 and str(path) in capsys.readouterr().err
    Store(path).abandon()
    assert plot.main() == 1 and "without closing" in capsys.readouterr().err
