"""What each of four ranks does in test_mpi.py. One program has all the cases, since MPI is slow to start."""

import shutil
import signal
import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI

import perdure
from perdure import ErrorCode, Store

world = MPI.COMM_WORLD
rank = world.Get_rank()


def error_of(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except Exception as error:
        return error
    raise AssertionError(f"{call} raised nothing")


def advance(store, *steps):
    part = store.array("part", 50_000, global_offset=50_000 * rank, global_shape=200_000)
    for step in steps:
        part[...] = 100 * step + rank
        store.snapshot(step=step)
    return part


def a_restart_rewinds_all_ranks_and_their_followers(path):
    store = Store(path, comm=world, keep=1)
    assert (store.status().rank, store.status().ranks) == (rank, 4)
    reader = Store(path, rank=rank, readonly=True)
    versions = reader.follow(wait_for_restart=True)
    advance(store, 1, 2)
    if rank != 2:
        advance(store, 3, 4)
    last = store.latest()
    while next(versions) != last:
        pass
    store.abandon()
    with Store(path, comm=world) as store:
        assert store.latest() == 2 and np.all(advance(store) == 200 + rank)
        advance(store, 30)
    assert [(version, reader.attributes(version)["step"]) for version in versions] == [(3, 30)]


def a_stage_is_mirrored_to_a_buddy(path):
    with Store(path, comm=world, stage="1MiB", mirror_dir=path.parent) as store:
        advance(store, 1, 2, 3)
        status = store.status()
        assert status.mirrored == 3 and status.staged_bytes > 0 and status.buddy not in (-1, rank)
    assert np.all(Store(path, rank=rank, readonly=True).get("part", 3) == 300 + rank)


def a_handler_that_raises_leaves_the_ranks_in_step(path):
    def give_up(_number, _frame):
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    # Most of the array goes to the medium, which takes longer than the alarm.
    with Store(path, comm=world, stage="4KiB", bandwidth="1MiB", mirror_dir=path.parent) as store:
        advance(store)
        if rank == 1:
            signal.setitimer(signal.ITIMER_REAL, 0.15)
            assert isinstance(error_of(store.snapshot), TimeoutError)
        else:
            store.snapshot()
        assert isinstance(error_of(store.snapshot, step=None if rank == 2 else 2), perdure.Error)
        assert store.snapshot() == 2
    assert signal.getsignal(signal.SIGALRM) is give_up


def a_lost_rank_comes_back_from_the_archive(path):
    options = {"comm": world, "archive": path.with_suffix(".archive"), "archive_every": 2}
    with Store(path, **options) as store:
        advance(store, 1, 2, 3)
    world.Barrier()
    if rank == 0:
        shutil.rmtree(sorted(path.iterdir())[1])
    world.Barrier()
    with Store(path, **options) as store:
        assert store.latest() == 2 and np.all(advance(store) == 200 + rank)


def one_ranks_mistake_fails_the_open_on_all(path):
    for mistake in {"keep": 0}, {"archive": "a,b"}, {"rank": 1}:
        error = error_of(Store, path, comm=world, **(mistake if rank == 3 else {}))
        assert error.code is ErrorCode.INVALID_ARGUMENT and ("rank 3" in str(error)) == (rank != 3), error


def a_changed_number_of_ranks_is_refused(path):
    with Store(path, comm=world) as store:
        advance(store, 1)
    half = world.Split(0 if rank < 2 else MPI.UNDEFINED)
    error = error_of(Store, path, comm=half)
    assert isinstance(error, perdure.Error) and ("4" if rank < 2 else "null") in str(error), error
    assert isinstance(error_of(Store, path, comm="world"), TypeError)


def a_store_that_outlasts_mpi_says_so_and_keeps_its_versions(path):
    store = Store(path, comm=world)
    advance(store, 1)
    world.Barrier()
    MPI.Finalize()
    assert "MPI.Finalize" in str(error_of(store.close))
    assert Store(path, rank=rank, readonly=True).latest() == 1


for case in (
    a_restart_rewinds_all_ranks_and_their_followers,
    a_stage_is_mirrored_to_a_buddy,
    a_handler_that_raises_leaves_the_ranks_in_step,
    a_lost_rank_comes_back_from_the_archive,
    one_ranks_mistake_fails_the_open_on_all,
    a_changed_number_of_ranks_is_refused,
    a_store_that_outlasts_mpi_says_so_and_keeps_its_versions,
):
    case(Path(sys.argv[1]) / case.__name__)
Path(sys.argv[1], f"done-{rank}").touch()
