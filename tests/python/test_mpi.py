import sys
from pathlib import Path

from programs import MPIRUN, run


def test_four_ranks_share_a_store(tmp_path):
    # With -m mpi4py, a rank that fails ends the others.
    run([*MPIRUN, sys.executable, "-m", "mpi4py", Path(__file__).with_name("mpi_ranks.py"), tmp_path])
    assert len(list(tmp_path.glob("done-*"))) == 4
