import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import perdure
from perdure import Store
from programs import PATIENCE_SECONDS, python, started


def write(store, *steps):
    for step in steps:
        store.put("step", step)


def test_a_reader_sees_each_version_of_another_process_whatever_is_kept(path):
    writer = """
        with perdure.Store(path, keep=1) as store:
            grid = store.array("grid", 20_000)
            input()
            for step in range(1, 31):
                grid[...] = step
                store.snapshot()
    """
    with started(python(writer, path)) as process, Store(path, readonly=True, lock_wait="100s") as reader:
        versions = reader.follow(timeout=0)
        with pytest.raises(TimeoutError):
            next(versions)
        print(file=process.stdin, flush=True)
        assert [set(reader.get("grid", v)) for v in reader.follow()] == [{step} for step in range(1, 31)]
        assert reader.status().writer is perdure.WriterState.FINISHED


def test_an_exception_in_the_writer_is_a_death_told_after_the_last_version(path):
    with pytest.raises(ZeroDivisionError), Store(path, keep="all") as store:
        write(store, 1, 2, 3)
        raise ZeroDivisionError
    seen = []
    with Store(path, readonly=True) as reader, pytest.raises(perdure.WriterDiedError) as caught:
        seen.extend(reader.follow(after=1))
    assert (seen, caught.value.version, caught.value.code) == ([2, 3], 3, perdure.ErrorCode.WRITER_DIED)


@pytest.mark.parametrize(("code", "state"), [(None, "FINISHED"), (0, "FINISHED"), (3, "DIED")])
def test_only_a_failing_sys_exit_is_a_death(path, code, state):
    with pytest.raises(SystemExit), Store(path):
        raise SystemExit(code)
    assert Store(path, readonly=True).status().writer.name == state


def test_a_follower_goes_on_after_a_timeout_and_keeps_its_store_open(path):
    with Store(path) as store:
        versions = Store(path, readonly=True).follow(timeout=0.01)
        with pytest.raises(perdure.FollowTimeoutError):
            next(versions)
        write(store, 1)
        assert next(versions) == 1
    assert list(versions) == []


def test_a_waiting_follower_lets_other_threads_run_and_outlives_a_death(path):
    first = Store(path)
    write(first, 1)
    with ThreadPoolExecutor() as pool, Store(path, readonly=True) as reader:
        first.abandon()
        with pytest.raises(TimeoutError):
            next(reader.follow(1, timeout=0.01, wait_for_restart=True))
        seen = pool.submit(list, reader.follow(wait_for_restart=True))
        with Store(path, keep="all") as second:
            write(second, 2, 3)
        assert seen.result(PATIENCE_SECONDS) == [1, 2, 3]


def test_release_lets_the_writer_collect(path):
    with Store(path, keep=1) as store, Store(path, readonly=True) as reader:
        write(store, 1)
        assert next(reader.follow()) == 1
        write(store, 2, 3, 4)
        assert reader.get("step", 1) == 1
        reader.release()
        with pytest.raises(perdure.CollectedError):
            reader.get("step", 1)


@pytest.mark.parametrize("receiver", ["main", "other"])
def test_ctrl_c_ends_a_wait_whichever_thread_gets_it(path, receiver):
    reader = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        if {receiver == "other"}:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        versions = perdure.Store(path, readonly=True).follow()
        for _ in range(20):
            try:
                print("waiting", flush=True)
                next(versions)
            except KeyboardInterrupt:
                pass
    """
    with Store(path), started(python(reader, path)) as process:
        for _ in range(20):
            assert process.stdout.readline() == "waiting\n"
            process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 0
