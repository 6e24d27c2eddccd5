from litsift import publish
from tests.support import write


def test_a_later_table_cannot_publish_over_an_earlier_ones_rows(served, tmp_path):
    first = write(tmp_path / "a.csv", "id,title\n1,Apples in cold storage\n")
    second = write(tmp_path / "b.csv", "id,title\n1,Walls of dry stone\n2,Pears\n")
    results = [publish(file, prefix=served.prefix)[:2] for file in (first, first, second)]
    assert results == [(1, 0), (1, 0), (1, 1)]
    assert "another article" in served.read("dead-letters")[0]["reason"]
