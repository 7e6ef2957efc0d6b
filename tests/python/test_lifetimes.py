"""However a program closes, drops, forks or exits, it gets an exception at worst."""

import copy
import gc
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import perdure
from perdure import Heap, Store
from programs import PATIENCE_SECONDS, python, run


def test_use_after_close_is_an_error(path):
    with Store(path) as store, Heap(path.with_name("heap")) as heap:
        table = heap.map()
        table.update((str(number), "") for number in range(100))
        keys = iter(table)
        next(keys)
        calls = [store.snapshot, store.latest, store.follow().__next__, lambda: store.array("a", 1)]
        calls += [heap.sync, heap.map, heap.write().__enter__, table.__len__, lambda: list(keys)]
        assert not store.closed and not heap.closed
    for call in calls:
        with pytest.raises(perdure.MisuseError, match="closed"):
            call()
    store.close()
    heap.close()
    assert store.closed and heap.closed


def close_during(closable, calls):
    def repeat(call, has_begun):
        with pytest.raises(perdure.MisuseError, match="closed"):
            while True:
                has_begun.set()
                call()

    with ThreadPoolExecutor(len(calls) + 2) as pool:
        events = [threading.Event() for _ in calls]
        jobs = [pool.submit(repeat, call, event) for call, event in zip(calls, events, strict=True)]
        for event in events:
            event.wait()
        for job in [pool.submit(closable.close), pool.submit(closable.close), *jobs]:
            job.result(PATIENCE_SECONDS)


def test_a_store_closes_while_other_threads_wait_and_write(path):
    for _ in range(10):
        store = Store(path, precopy=True)
        store.array("grid", 50_000)
        never = store.follow(after=10**9).__next__
        close_during(store, [never, never, store.snapshot, store.status])
    assert Store.ranks(path) == [0] and Store(path, readonly=True).status().writer.name == "FINISHED"


@pytest.mark.parametrize("engine", ["checkpoint", "redo"])
def test_a_heap_closes_between_other_threads_sections(path, engine):
    counter = itertools.count()

    def write_pair():
        with heap.write():
            table["a"] = table["b"] = str(next(counter))

    for _ in range(10):
        heap = Heap(path, engine=engine)
        table = heap.map()
        assert table.get("a") == table.get("b")
        close_during(heap, [write_pair, heap.sync, lambda table=table: list(table.items())])


def test_a_section_ends_only_on_its_thread_or_with_it(path):
    with Heap(path) as heap:
        section = heap.write()
        thread = threading.Thread(target=lambda: (section.__enter__(), heap.map().update(a="1")))
        thread.start()
        thread.join()
        with pytest.raises(perdure.MisuseError, match="thread"):
            section.__exit__(None, None, None)
    assert Heap(path).map() == {b"a": b"1"}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_heap_closes_when_the_last_of_its_parts_is_collected(path, order):
    heap = Heap(path, epoch="manual")
    heap.map()["a"] = "1"
    parts = [heap, heap.map(), heap.map().scan()]
    heap.cycle = heap
    del heap
    for index in order:
        assert parts[1] is None or parts[1]["a"] == b"1"
        parts[index] = None
        gc.collect()
    assert Heap(path).map() == {b"a": b"1"}


def test_a_copy_is_refused_since_it_would_close_the_original(path):
    with Store(path) as store:
        with pytest.raises(TypeError, match="copied"):
            copy.copy(store)
        assert store.snapshot() == 1


def test_a_forked_child_keeps_the_arrays_and_disturbs_nothing(path):
    program = """
        store, heap = perdure.Store(path), perdure.Heap(path + ".heap")
        table, grid = heap.map(), store.array("grid", 50_000)
        grid[...] = 1
        stored = store.get("grid", store.snapshot())
        waiter = threading.Thread(target=next, args=[store.follow(1)])
        waiter.start()
        with heap.write():
            table["a"] = "1"
            child = os.fork()
        if child == 0:
            for call in store.snapshot, store.follow().__next__, table.clear, heap.write().__enter__:
                try:
                    call()
                except perdure.Error as error:
                    print(error.code.name)
            grid += 1
            print(grid[0], stored[0], perdure.Store(path, readonly=True).latest())
            store.close()
            sys.exit()
        print(os.waitpid(child, 0)[1], grid[0], store.status().writer.name, store.snapshot(), table["a"])
        waiter.join()
    """
    assert run(python(program, path)).stdout == 4 * "FORKED\n" + "2.0 1.0 1\n0 1.0 RUNNING 2 b'1'\n"


@pytest.mark.parametrize(("ending", "status", "state"), [("pass", 0, "FINISHED"), ("1 / 0", 1, "DIED")])
def test_an_exit_closes_what_is_open(path, ending, status, state):
    program = f"""
        store, heap = perdure.Store(path, stage="1MiB"), perdure.Heap(path + ".heap", epoch="manual")
        store.attach("own", np.ones(1000))
        store.snapshot()
        heap.map()["a"] = "1"
        {ending}
    """
    run(python(program, path), status)
    found = Store(path, readonly=True).status()
    assert (found.writer.name, found.durable) == (state, 1)
    assert Heap(f"{path}.heap").map() == {b"a": b"1"}


@pytest.mark.parametrize("engine", ["checkpoint", "redo"])
@pytest.mark.parametrize("opener", ["half_done()", "threading.Thread(target=spin, daemon=True).start()"])
def test_an_exit_drops_a_section_that_is_open(path, engine, opener):
    program = f"""
        heap = perdure.Heap(path, engine="{engine}", epoch="1ms")
        table, is_open = heap.map(), threading.Event()
        table["a"] = "1"
        heap.sync()

        def half_done():
            heap.write().__enter__()
            table["a"] = "2"
            is_open.set()

        def spin():
            half_done()
            while True:
                time.sleep(0.001)

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        sys.slow_exit = SlowExit()
        {opener}
        is_open.wait()
    """
    assert run(python(program, path)).stderr == ""
    assert Heap(path).map() == {b"a": b"1"}


def test_an_exit_survives_daemon_threads_inside_calls(path):
    program = """
        store = perdure.Store(path)
        reader, table = perdure.Store(path, readonly=True), perdure.Heap(path + ".heap").map()

        def repeat(call):
            while True:
                try:
                    call()
                except (perdure.Error, StopIteration):
                    pass

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        sys.slow_exit = SlowExit()
        for call in reader.follow(10**9).__next__, reader.latest, store.snapshot, table.clear:
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        time.sleep(0.05)
    """
    assert run(python(program, path)).stderr == ""
