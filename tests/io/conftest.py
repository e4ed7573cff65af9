import pytest

import reference as ref


@pytest.fixture
def write(tmp_path):
    """Write a file byte for byte, and return its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Write a file, and read it as a data set."""
    return lambda name, content, **options: ref.read_dataset(write(name, content), **options)
