import random
import signal
import tracemalloc
from collections.abc import MutableMapping
from concurrent.futures import ThreadPoolExecutor

import pytest

import perdure
from perdure import ErrorCode, Heap
from programs import perdure_command, python, run


def test_a_map_agrees_with_a_sorted_dict_across_a_reopening(path):
    chance = random.Random(1)
    model = {}
    with Heap(path) as heap:
        table = heap.map()
        for _ in range(5000):
            key = bytes(chance.choices(b"\0a\xff", k=chance.randrange(10)))
            if chance.random() < 0.7:
                table[key] = model[key] = chance.randbytes(chance.randrange(40))
            else:
                assert table.pop(key, None) == model.pop(key, None)
    items = sorted(model.items())
    with Heap(path, readonly=True) as heap:
        table = heap.map()
        assert isinstance(table, MutableMapping) and table == model and len(table) == len(model)
        assert list(table.items()) == items and list(table.values()) == [value for _, value in items]
        assert list(table) == sorted(model) == list(reversed(table))[::-1]
        assert list(table.scan(b"aa")) == [item for item in items if item[0] >= b"aa"]
        assert list(table.scan("aa", reverse=True)) == [item for item in items[::-1] if item[0] <= b"aa"]


def test_text_is_utf8_and_other_types_are_refused(path):
    table = Heap(path).map()
    table.update({"é": "ü"}, a=bytearray(b"1"), b=memoryview(b"2"))
    assert dict(table) == {"é".encode(): "ü".encode(), b"a": b"1", b"b": b"2"}
    assert "é" in table and 3 not in table and table.get("absent") is None
    assert (table.setdefault("a", "9"), table.setdefault("c", "9")) == (b"1", b"9")
    with pytest.raises(TypeError, match="not int"):
        table["n"] = 3
    with pytest.raises(ValueError, match="64 KiB"):
        table[bytes(70_000)] = b""
    with pytest.raises(KeyError, match="absent"):
        del table["absent"]
    table.clear()
    assert not table


def test_iteration_takes_little_memory_and_allows_changes(path):
    with Heap(path, durability="none") as heap:
        table = heap.map()
        table.update((f"{number:03}", bytes(2**20)) for number in range(40))
        tracemalloc.start()
        seen = 0
        for key, _ in table.items():
            del table[key]
            seen += 1
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert (seen, len(table)) == (40, 0) and peak_bytes < 8 * 2**20


def test_threads_count_together_with_compare_and_swap(path):
    def add(_):
        while not table.compare_and_swap("n", old := table.get("n"), str(int(old or 0) + 1)):
            pass

    with Heap(path) as heap, ThreadPoolExecutor(4) as pool:
        table = heap.map()
        list(pool.map(add, range(500)))
        assert table["n"] == b"500"


def test_the_command_and_python_share_maps(path):
    run(perdure_command("put", path, "from", "the shell"))
    with Heap(path) as heap:
        assert heap.map()["from"] == b"the shell"
        heap.map("other")["from"] = "Python"
        heap.sync()
        assert run(perdure_command("get", path, "from", "--map", "other")).stdout == "Python\n"


@pytest.mark.parametrize("engine", ["checkpoint", "redo"])
def test_a_kill_keeps_what_was_synced_and_nothing_of_an_open_section(path, engine):
    writer = f"""
        heap = perdure.Heap(path, engine="{engine}", epoch="1ms")
        table = heap.map()
        with heap.write(), heap.write():
            table.update(a="1", b="1")
        heap.sync()
        with heap.write():
            table["a"] = "2"
            time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGKILL)
    """
    run(python(writer, path), -signal.SIGKILL)
    assert Heap(path).map() == {b"a": b"1", b"b": b"1"}


def test_a_section_refuses_sync_and_close_and_an_exception_keeps_its_changes(path):
    with Heap(path) as heap, pytest.raises(ZeroDivisionError), heap.write():
        for call in heap.sync, heap.close:
            with pytest.raises(perdure.MisuseError, match="section"):
                call()
        heap.map()["kept"] = "yes"
        raise ZeroDivisionError
    assert Heap(path).map()["kept"] == b"yes"


def test_a_reader_changes_nothing(path):
    with Heap(path) as writer:
        writer.map()["a"] = "1"
        writer.sync()
        reader = Heap(path, readonly=True)
        for change in reader.map().clear, lambda: reader.map().update(a="2"), reader.write().__enter__:
            with pytest.raises(perdure.MisuseError) as caught:
                change()
            assert caught.value.code is ErrorCode.READONLY
        with pytest.raises(KeyError, match="absent"):
            reader.map("absent")
        assert reader.map() == {b"a": b"1"}


def test_a_full_heap_is_a_memory_error_and_stays_usable(path):
    table = Heap(path, max_size="8MiB").map()
    with pytest.raises(MemoryError, match="max_size") as caught:
        table["large"] = bytes(2**24)
    assert caught.value.code is ErrorCode.OUT_OF_MEMORY
    table["small"] = "fits"
    assert list(table) == [b"small"]
