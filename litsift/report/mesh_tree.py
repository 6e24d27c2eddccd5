"""NLM's MeSH tree file, read from disk or fetched once."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import httpx
import platformdirs

from litsift.formats.readers.content import DamagedFileError, check_readable, open_content
from litsift.formats.writers.export import opened_whole
from streams.errors import LitsiftError

MESH_URL = "https://nlmpubs.nlm.nih.gov/projects/mesh/"
# NLM's file of 2025 has under 3 MB.
MAX_TREE_BYTES = 50_000_000

_LINE = re.compile(r'"?(.+?)"?[;,\t|] *"?([A-Za-z]\d\d(?:\.\d+){0,20})"?[;,\t]*')
# Diseases, with signs and symptoms, and mental disorders.
_DISORDERS = ("C", "F03")


class MeshTree:
    """Headings and their places in the hierarchy.

    >>> tree = MeshTree(["Nervous System Diseases;C10", "Brain Diseases;C10.228"])
    >>> sorted(tree.lineage("brain diseases")), tree.lineage("Humans")
    (['Brain Diseases', 'Nervous System Diseases'], set())
    """

    def __init__(self, lines: Iterable[str]) -> None:
        matches = (_LINE.fullmatch(line.strip()) for line in lines if len(line) < 1000)
        self._headings = {found[2].upper(): found[1].strip() for found in matches if found}
        self._numbers: dict[str, list[str]] = defaultdict(list)
        for number, heading in self._headings.items():
            if number.startswith(_DISORDERS):
                self._numbers[_key(heading)].append(number)

    def __len__(self) -> int:
        return len(self._headings)

    def heading(self, disorder: str) -> str:
        """Return a disorder's heading as NLM writes it, or nothing for any other name."""
        numbers = self._numbers.get(_key(disorder))
        return self._headings[numbers[0]] if numbers else ""

    def lineage(self, disorder: str) -> set[str]:
        """Return a disorder's heading and all its ancestors, along every path."""
        paths = (number.split(".") for number in self._numbers.get(_key(disorder), ()))
        above = {".".join(path[: depth + 1]) for path in paths for depth in range(len(path))}
        return {self._headings.get(number, number) for number in above}


def load_tree(source: str | os.PathLike[str] | int) -> MeshTree:
    """Read a file such as mtrees2025.bin. A year stands for that year's file from NLM."""
    path = Path(str(source))
    if re.fullmatch(r"(?:19|20)\d\d", str(source)) and not path.is_file():
        path = _fetched(str(source))
    check_readable(path)
    try:
        with open_content(path, lambda _: None) as content:
            if len(content.peek(MAX_TREE_BYTES + 1)) > MAX_TREE_BYTES:
                raise DamagedFileError(f"it is over the limit of {MAX_TREE_BYTES:,} bytes")
            tree = MeshTree(content.lines(content.encoding()))
    except (DamagedFileError, UnicodeError) as error:
        raise LitsiftError(f"cannot read {source} as a MeSH tree file: {error}") from None
    if not tree:
        raise LitsiftError(
            f"{source} is no MeSH tree file; NLM's, such as mtrees2025.bin, has lines like "
            "`Brain Diseases;C10.228.140`"
        )
    return tree


def _fetched(year: str) -> Path:
    path = platformdirs.user_cache_path("litsift") / f"mtrees{year}.bin"
    if path.is_file():
        return path
    base, problem = (os.environ.get("LITSIFT_MESH") or MESH_URL).rstrip("/"), "it has no such file"
    # NLM keeps the current year's files in one folder, and moves them when the year is over.
    for folder in (year, "MESH_FILES"):
        try:
            body = _download(f"{base}/{folder}/meshtrees/{path.name}")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = str(error).partition("\n")[0] or type(error).__name__
            continue
        # An error page must not be cached as the tree.
        if MeshTree(body[:10_000].decode(errors="replace").splitlines()):
            path.parent.mkdir(parents=True, exist_ok=True)
            with opened_whole(path) as file:
                file.write(body)
            return path
    raise LitsiftError(
        f"cannot fetch {path.name} from NLM ({problem}); download it, and give its path"
    )


def _download(url: str) -> bytes:
    body = bytearray()
    with httpx.stream("GET", url, timeout=60, follow_redirects=True) as reply:
        if reply.status_code != httpx.codes.NOT_FOUND:
            for chunk in reply.raise_for_status().iter_bytes():
                body += chunk
                if len(body) > MAX_TREE_BYTES:
                    raise LitsiftError(f"{url} is over the limit of {MAX_TREE_BYTES:,} bytes")
    return bytes(body)


def _key(name: str) -> str:
    """Return a name's words in sorted order, so that any spelling of a heading finds it.

    PubTator writes "Fatigue Syndrome, Chronic" without its comma, and authors reverse its parts.
    """
    return " ".join(sorted(re.findall(r"[^\W_]+", name.casefold())))
