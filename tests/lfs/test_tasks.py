import pytest

from lfs import Article, TaskError, Voter, load_task
from tests.support import FRUIT_TASK, write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name = ", "line 1|end of document"),
        ("[lfs.a]\nword = ['x']", r"lfs.a: unknown key word \(did you mean words\?\)"),
        ("threshold = 50", "threshold must be a number < 1"),
        ("[lfs.a]\nwords = 'x'\nquery = 'y'", "lfs.a mixes kinds"),
        ("prevalance = 0.1", "did you mean prevalence"),
        ("prevalence = 3", "prevalence"),
        ("[lfs.a]\nwords = ['x']\nvote = 'maybe'", "lfs.a.*maybe"),
        ("[lfs.a]\nwords = ['x']\nfields = ['body']", "lfs.a.*body"),
        ("[lfs.a]\nvote = 1", "lfs.a: give it words or regex"),
        ("[lfs.a]\nwords = ['*']", "is not a word"),
        ("[lfs.a]\nregex = ['(x']", "lfs.a.*no regular expression"),
        ("[lfs.a]\nregex = ['x*']", "matches every text"),
        ('[lfs.a]\nregex = ["\\bx"]', "single quotes"),
        ("[lfs.ok]\nwords = 'x'\n[lfs.a]\nregex = ['x{99999}y']", "lfs.a: cannot scan"),
        ("[lfs.a]\nregex = ['{covid}']", "unknown fragment"),
        ("[[lfs]]\nwords = ['x']", r"\[lfs.its_name\]"),
        ("[criteria.x]\n[criteria.y]\n[lfs.a]\nwords = ['x']", "criterion must be one of x, y"),
        ("format = 2", "format 1"),
        ("python = ['absent.py']", "absent.py failed"),
    ],
)
def test_a_mistake_names_its_place(tmp_path, text, message):
    with pytest.raises(TaskError, match=message) as raised:
        Voter(load_task(write(tmp_path / "mine.toml", text)))
    assert "mine.toml" in str(raised.value)


def test_an_unknown_task_lists_the_built_in_ones():
    with pytest.raises(TaskError, match="longcovid"):
        load_task("long-covid")


def test_fragments_cannot_grow_without_bound(tmp_path):
    lines = [f"f{n} = '{{f{n - 1}}}{{f{n - 1}}}'" for n in range(1, 60)]
    with pytest.raises(TaskError, match="over 16,000 characters"):
        load_task(write(tmp_path / "t.toml", "\n".join(["[fragments]", "f0 = 'x'", *lines])))


def test_a_task_file_saved_on_windows_is_the_same_task(tmp_path):
    typed = FRUIT_TASK.replace("irrelevant", "Irrelevant")
    (tmp_path / "windows.toml").write_bytes(typed.replace("\n", "\r\n").encode("utf-8-sig"))
    clean = load_task(write(tmp_path / "clean.toml", FRUIT_TASK))
    assert load_task(tmp_path / "windows.toml").spec == clean.spec


def test_a_task_file_can_name_python_files(tmp_path):
    write(
        tmp_path / "mine.py",
        "from litsift import labeling_function\n"
        "@labeling_function\n"
        "def short(article):\n"
        "    return len(article.title) < 5\n",
    )
    voter = Voter(load_task(write(tmp_path / "t.toml", "python = 'mine.py'")))
    assert voter.names == ["short"]
    assert voter.vote([Article("1", "Hi"), Article("2", "Longer")]).tolist() == [[1], [0]]
