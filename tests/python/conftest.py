import pytest

pytest.register_assert_rewrite("programs")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"
