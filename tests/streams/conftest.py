import pytest

from tests.streams.own_servers import OwnServers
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


@pytest.fixture(scope="session")
def running_servers(tmp_path_factory):
    with OwnServers(tmp_path_factory.mktemp("servers")) as servers:
        yield servers


@pytest.fixture
def own_servers(running_servers, monkeypatch):
    """Points litsift at servers that no one else uses."""
    for name, value in running_servers.environment.items():
        monkeypatch.setenv(name, value)
    return running_servers
