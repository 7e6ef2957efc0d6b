import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import perdure
from perdure import Store
from programs import PATIENCE_SECONDS, perdure_command, python, started

TOKEN = "a-secret-of-the-test"


@pytest.fixture
def writer(path):
    with Store(path, rank=1) as store:
        yield store


@pytest.fixture
def server(path, writer):
    path.with_name("token").write_text(TOKEN)
    command = perdure_command("stream", "serve", path, "--port", "0", "--token-file", path.with_name("token"))
    with started(command, stderr=subprocess.PIPE) as process:
        process.address = re.search(r"127\.0\.0\.1:\d+", process.stderr.readline())[0]
        yield process


def test_a_remote_reader_follows_to_the_writers_death(writer, server):
    grid = writer.array("grid", (200, 100), "f4", order="F")
    with Store.connect(server.address, rank=1, token=TOKEN) as reader, ThreadPoolExecutor() as pool:
        versions = reader.follow()
        for step in (1, 2):
            waiting = pool.submit(next, versions)
            grid[...] = step * np.arange(100)
            assert writer.snapshot(step=step) == waiting.result(PATIENCE_SECONDS)
            np.testing.assert_array_equal(reader.get("grid"), grid, strict=True)
            assert reader.describe() == writer.describe()
        with pytest.raises(perdure.MisuseError, match="reading only"):
            reader.snapshot()
        writer.abandon()
        with pytest.raises(perdure.WriterDiedError):
            next(versions)


def test_a_wrong_token_and_a_lost_server_are_errors(server):
    with pytest.raises(perdure.Error, match="token"):
        Store.connect(server.address, rank=1, token="another-secret-altogether")
    with Store.connect(server.address, f"token={TOKEN}", rank=1) as reader:
        server.kill()
        with pytest.raises(OSError, match=server.address):
            next(reader.follow())


def test_ctrl_c_and_close_end_a_remote_wait(path, server):
    reader = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        store = perdure.Store.connect("{server.address}", rank=1, token="{TOKEN}")

        def wait():
            try:
                next(store.follow())
            except perdure.MisuseError as error:
                print(error)

        threading.Thread(target=wait).start()
        try:
            print("waiting", flush=True)
            wait()
        except KeyboardInterrupt:
            store.close()
    """
    with started(python(reader, path)) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE_SECONDS)[0] == "this store is closed\n"
