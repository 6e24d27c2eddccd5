"""An import, and the mark that ties a copy of an article to a row of one."""

from typing import Annotated

import msgspec

MAX_SOURCE_LENGTH, MAX_STRATEGY_LENGTH = 200, 100_000
# The row number of a copy that takes an import's rows of its id back.
UNDO = 0
# The key of the copies that bring a PDF's text. They add to a record, and are none themselves.
ATTACHED = "attached"


class Import(msgspec.Struct, frozen=True, kw_only=True):
    """One file, or all that has come through one named stream, such as a PubMed search.

    `source` is empty unless someone has named it. `time` is in milliseconds. `rows` were read,
    of which some were `rejected`; a file's are None until it has been read to its end.
    """

    key: str
    name: str
    time: int
    source: str = ""
    searched: str = ""
    strategy: str = ""
    is_stream: bool = False
    rows: int | None = None
    rejected: int = 0
    undone: bool = False

    @property
    def source_name(self) -> str:
        """The source, which is the file's name by default."""
        return self.source or self.name


class Row(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Where in an import a copy stands, and what it may correct.

    A copy corrects those of earlier imports from its `source`, or from any if it `corrects_all`.
    It corrects an earlier row of its own import only if the rows are `in_order`.
    """

    import_key: Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
    number: Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
    source: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    in_order: bool = False
    corrects_all: bool = False
