import pytest


@pytest.fixture(autouse=True)
def _quick(quick_compiles):
    pass
