import pytest

from tests.litsift.formats.samples import read_path


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="export"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


@pytest.fixture
def read(saved):
    return lambda content, name="export": read_path(saved(content, name))


@pytest.fixture
def articles(read):
    """The articles of a file in which nothing is wrong."""

    def articles(content, name="export"):
        copies, rejections = read(content, name)
        assert rejections == []
        return [copy.article for copy in copies]

    return articles
