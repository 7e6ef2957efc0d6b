import gc
import os
import pickle
import weakref
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import perdure
from perdure import ErrorCode, Store

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16", np.longlong]


def test_a_restart_finds_the_last_snapshot_and_not_later_writes(path):
    with Store(path) as store:
        grid = store.array("grid", (3, 4))
        assert grid.dtype == np.float64 and not grid.any()
        assert (store.latest(), store.attributes(), list(store.versions())) == (0, {}, [])
        grid[...] = 1
        assert store.snapshot(step=10) == 1
        grid[...] = 2
    with Store(path) as store:
        assert (store.array("grid", (3, 4)) == 1).all()
        assert store.attributes() == {"step": 10}


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_comes_back_in_any_shape_and_order(path, dtype):
    cases = {"c": ((2, 3, 4), "C"), "f": ((2, 3, 4), "F"), "one": ((), "C"), "none": ((0, 3), "F")}
    random = np.random.default_rng(1)
    with Store(path) as store:
        arrays = {
            name: store.array(name, shape, dtype, order=order) for name, (shape, order) in cases.items()
        }
        for array in arrays.values():
            array[...] = random.integers(0, 100, array.shape)
        store.snapshot()
        for name, array in arrays.items():
            np.testing.assert_array_equal(store.get(name), array, strict=True)
        assert store.get("f").flags.f_contiguous and store.layout("f").order == "F"


@pytest.mark.parametrize("dtype", [object, "i4,f8", ">f8", "U3", "M8[s]", np.longdouble])
def test_other_dtypes_are_refused_by_name_and_leave_nothing(path, dtype):
    with Store(path) as store:
        value = np.zeros(2, dtype)
        for call, arguments in [(store.array, (2, dtype)), (store.attach, (value,)), (store.put, (value,))]:
            with pytest.raises(perdure.UnsupportedTypeError, match="cannot hold") as caught:
                call("x", *arguments)
            assert str(value.dtype) in str(caught.value)
        assert store.describe(store.snapshot()).arrays == {}


def test_a_description_has_the_layouts_and_the_attributes(path):
    with Store(path, rank=2) as store:
        store.array("part", [2, np.int32(5)], "f4", global_offset=(4, 0), global_shape=(8, 5))
        store.snapshot(step=np.int16(7), dt=np.float32(0.5), ok=np.True_, self="é\0", sum=np.array(2.5))
        info = store.describe()
    assert info.attributes == {"step": 7, "dt": 0.5, "ok": 1, "self": "é\0", "sum": 2.5}
    assert [type(info.attributes[name]) for name in ("step", "dt")] == [int, float]
    assert info.arrays == {"part": perdure.Layout(np.dtype("f4"), (2, 5), (4, 0), (8, 5), "C")}
    assert info.arrays["part"].slices == (slice(4, 6), slice(0, 5))
    assert abs(datetime.now(UTC) - info.time) < timedelta(hours=1)
    assert Store.ranks(path) == [2]


@pytest.mark.parametrize(
    "value", [None, [1], 1j, 2**63, np.uint64(2**63), np.zeros(2), np.timedelta64(1, "s")]
)
def test_a_bad_attribute_makes_no_version(path, value):
    with Store(path) as store:
        with pytest.raises(ValueError, match="'step'"):
            store.snapshot(step=value)
        assert store.snapshot() == 1


def test_arrays_outlast_removal_collection_and_the_store(path):
    store = Store(path, keep=1)
    removed, kept = store.array("removed", 100_000), store.array("kept", 100_000)
    kept[...] = 5
    first = store.get("kept", store.snapshot())[10:]
    store.remove("removed")
    kept[...] = 6
    for _ in range(4):
        store.snapshot()
    assert list(store.describe().arrays) == ["kept"]
    store.close()
    del store
    gc.collect()
    removed += 1
    assert (removed == 1).all() and (kept == 6).all() and (first == 5).all()


def file_behind(array):
    with open("/proc/self/maps") as maps:
        for line in maps:
            start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
            if start <= array.ctypes.data < end:
                return line.split()[-1]


def test_get_maps_a_large_array_and_nothing_makes_it_writable(path):
    with Store(path) as store:
        store.put("large", np.arange(100_000))
        store.put("small", [1, 2])
        assert file_behind(store.get("large")).startswith(str(path.resolve()))
        for array in store.get("large"), store.get("small"):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True


def test_put_changes_one_array_and_takes_any_strides(path):
    with Store(path, keep="all") as store:
        a, b = store.array("a", 2), store.array("b", 2)
        store.snapshot()
        a[...] = b[...] = 1
        assert store.put("a", step=2) == 2
        assert (store.get("a").tolist(), store.get("b").tolist()) == ([1, 1], [0, 0])
        table = np.arange(24).reshape(4, 6)
        for name, value in {
            "t": table.T,
            "s": table[::-1, ::2],
            "b0": np.broadcast_to(3, 4),
            "n": 2.5,
        }.items():
            np.testing.assert_array_equal(store.get(name, store.put(name, value)), value, strict=True)
        assert store.get("raw", store.put("raw", b"a\0")).tobytes() == b"a\0"
        assert store.versions() == range(1, 8)
        with pytest.raises(TypeError, match="mask"):
            store.put("masked", np.ma.masked_equal([1, 2], 1))


def test_an_array_without_a_type_comes_as_uint8(path):
    with Store(path) as store:
        # As pd_store_create declares it.
        store._handle.create(b"raw\xff", (1, [3], [], [], False))[:] = [1, 2, 255]
        store.snapshot()
        (name,) = store.describe().arrays
        np.testing.assert_array_equal(store.get(name), np.array([1, 2, 255], np.uint8), strict=True)


def test_attach_restores_into_the_programs_own_array(path):
    saved = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    with Store(path) as store:
        assert store.attach("own", saved) is False
        saved += 1
        store.snapshot()
    restored = np.zeros_like(saved)
    with Store(path) as store:
        assert store.attach("own", restored) is True
    np.testing.assert_array_equal(restored, saved)


@pytest.mark.parametrize("let_go", [Store.close, Store.abandon, lambda store: store.remove("own")])
def test_an_attached_array_stays_in_place_until_the_store_lets_go(path, let_go):
    with Store(path) as store:
        own = np.ones(100_000)
        store.attach("own", own)
        with pytest.raises(ValueError, match="resize"):
            own.resize(10, refcheck=False)
        with pytest.raises(ValueError, match="already"):
            store.attach("own", np.zeros(100_000))
        watch = weakref.ref(own)
        del own
        assert (store.get("own", store.snapshot()) == 1).all()
        let_go(store)
        assert watch() is None


@pytest.mark.parametrize("array", [np.zeros(8)[::2], np.frombuffer(bytes(8)), [1.0]])
def test_attach_refuses_what_it_would_have_to_copy(path, array):
    with Store(path) as store, pytest.raises(perdure.InvalidArgumentError, match="attach"):
        store.attach("x", array)


def test_keywords_are_options_and_win_over_the_string(path):
    archive = path.with_name("archive")
    with Store(path, "keep=1", keep=3, delta=True, archive=archive, archive_every=5, token=None) as store:
        grid = store.array("grid", 1_000_000)
        for step in range(5):
            grid[0] = step
            store.snapshot()
        assert store.versions() == range(3, 6)
        assert store.describe().stored_bytes < grid.nbytes / 100
    assert os.listdir(archive)


def test_a_staged_snapshot_is_the_writers_newest_and_sync_makes_it_durable(path):
    with Store(path, stage="1MiB") as store:
        store.array("grid", 50_000)[...] = 3
        store.finished_with("grid")
        version = store.snapshot()
        assert store.status().taken == version and (store.get("grid") == 3).all()
        store.snapshot()
        store.sync()
        assert store.status().durable == 2


@pytest.mark.parametrize(
    ("call", "builtin", "code", "words"),
    [
        (lambda s, p: s.get("absent"), KeyError, ErrorCode.NOT_FOUND, "no array 'absent'"),
        (lambda s, p: s.get("grid", 99), KeyError, ErrorCode.NOT_FOUND, "no version 99"),
        (lambda s, p: s.get("grid", 1), LookupError, ErrorCode.COLLECTED, "collected"),
        (lambda s, p: s.get("grid", 1.0), TypeError, ErrorCode.INVALID_ARGUMENT, "must be an integer"),
        (lambda s, p: s.array("grid", 5), ValueError, ErrorCode.SCHEMA_MISMATCH, r"float64\[4\]"),
        (lambda s, p: s.array("", 5), ValueError, ErrorCode.INVALID_ARGUMENT, "name"),
        (lambda s, p: s.array("x", (2, -1)), ValueError, ErrorCode.INVALID_ARGUMENT, "shape"),
        (lambda s, p: s.array("x", (2**40, 2**40)), ValueError, ErrorCode.INVALID_ARGUMENT, "array"),
        (lambda s, p: s.array("x", 2, order="K"), ValueError, ErrorCode.INVALID_ARGUMENT, "order"),
        (lambda s, p: s.follow(timeout=-1), ValueError, ErrorCode.INVALID_ARGUMENT, "timeout"),
        (lambda s, p: Store(p), OSError, ErrorCode.LOCKED, "data"),
        (lambda s, p: Store(p, kep=1), ValueError, ErrorCode.INVALID_ARGUMENT, "kep"),
        (lambda s, p: Store(p, archive="a,keep=1"), ValueError, ErrorCode.INVALID_ARGUMENT, "comma"),
        (lambda s, p: Store(f"{p}\0x"), ValueError, ErrorCode.INVALID_ARGUMENT, "not a path"),
        (lambda s, p: Store(p / "\udcff", readonly=True), KeyError, ErrorCode.NOT_FOUND, r"\\xff"),
        (lambda s, p: Store(p, readonly=True).snapshot(), ValueError, ErrorCode.READONLY, "reading only"),
    ],
)
def test_errors_have_a_code_and_are_the_natural_builtin(path, call, builtin, code, words):
    with Store(path, keep=1) as store:
        store.array("grid", 4)
        store.snapshot()
        store.snapshot()
        with pytest.raises(perdure.Error, match=words) as caught:
            call(store, path)
        assert store.snapshot() == 3
    # As it would cross from a worker process.
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, builtin) and error.code is code and str(error) == error.args[0]
