import pytest
from runtime.shipped import unpack_modules


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """A folder with exactly the modules that the page ships."""
    folder = tmp_path_factory.mktemp("library")
    unpack_modules(folder)
    return folder
