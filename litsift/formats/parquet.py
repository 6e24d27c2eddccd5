"""Loads pyarrow, which is large and so comes as an extra."""

from typing import Any

from lfs.models.extras import install_hint
from streams.errors import LitsiftError


def pyarrow() -> tuple[Any, Any]:
    """Return pyarrow and its Parquet module, or raise an error with the install command."""
    try:
        import pyarrow.parquet  # noqa: PLC0415
    except ImportError:
        raise LitsiftError(install_hint("parquet")) from None
    return pyarrow, pyarrow.parquet
