import os
import signal

import pytest
from hypothesis import settings

from tests.support import ROOT, Served

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Nothing listens there, so no test asks NLM for its tree.
os.environ["LITSIFT_MESH"] = "http://127.0.0.1:1/"
os.environ.pop("LITSIFT_MESH_TREE", None)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the other processes do not wait for it at the end."""
    items.sort(key=lambda item: item.path.name != "test_faults.py")


@pytest.fixture(scope="session")
def data():
    folder = (ROOT / os.environ.get("LITSIFT_DATA", "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no evaluation data in {folder}; set LITSIFT_DATA")
    return folder


@pytest.fixture
def served(tmp_path):
    """A fresh prefix on the Kafka and Redis of `make services-up`."""
    prefix = Served(tmp_path, forked=True)
    yield prefix
    prefix.close()
