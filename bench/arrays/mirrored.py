"""How long a snapshot blocks when its stage also goes to a buddy: mpirun -n 2 python mirrored.py DIR."""

import shutil
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from mpi4py import MPI

import perdure

ARRAYS = 40
ARRAY_BYTES = 10 << 20
ROUNDS = 3
PLAIN_SECONDS = 6.25
SCHEMES = {
    "plain": "",
    "half staged": "stage=200MiB",
    "pre-copy, half of the rest staged": "precopy=on,stage=20MiB",
}


def blocked_seconds(path: Path, options: str) -> float:
    """The median over the rounds, of the slowest rank."""
    world = MPI.COMM_WORLD
    warm_ups = 2 if "precopy" in options else 0
    seconds = []
    with perdure.Store(path, f"bandwidth=64MiB,{options}", comm=world) as store:
        arrays = [store.array(f"array{number}", ARRAY_BYTES // 8) for number in range(ARRAYS)]
        for step in range(warm_ups + ROUNDS):
            for number, array in enumerate(arrays):
                if options and number == ARRAYS * 9 // 10:
                    time.sleep(1.15 * PLAIN_SECONDS)
                array[:] = np.arange(array.size) * (step + 1.1) + number
            world.Barrier()
            start = time.perf_counter()
            version = store.snapshot()
            seconds.append(world.allreduce(time.perf_counter() - start, MPI.MAX))
            if store.status().mirrored != version:
                raise RuntimeError("the snapshot was not mirrored")
    if world.rank == 0:
        shutil.rmtree(path)
    world.Barrier()
    return float(statistics.median(seconds[warm_ups:]))


def main() -> None:
    path = Path(sys.argv[1]) / "mirrored.store"
    if path.exists():
        sys.exit(f"{path} exists, and would be removed")
    results = {name: blocked_seconds(path, options) for name, options in SCHEMES.items()}
    if MPI.COMM_WORLD.rank == 0:
        for name, seconds in results.items():
            print(f"{name:<36}{1000 * seconds:8.0f} ms{results['plain'] / seconds:8.2f} times shorter")


if __name__ == "__main__":
    main()
