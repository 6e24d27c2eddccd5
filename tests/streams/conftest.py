import pytest

from tests.streams.runners import Embedded, OnKafka
from tests.support import FRUIT_TASK, write


@pytest.fixture(params=["embedded", "kafka"])
def idle_runner(request, tmp_path):
    if request.param == "kafka":
        return OnKafka(request.getfixturevalue("served"))
    return Embedded(tmp_path)


@pytest.fixture
def runner(idle_runner, tmp_path):
    idle_runner.start(write(tmp_path / "fruit.toml", FRUIT_TASK))
    return idle_runner
