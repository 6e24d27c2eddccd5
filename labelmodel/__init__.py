"""Learns the accuracy of labeling functions from running sums of their votes, with no labels."""

from typing import TYPE_CHECKING

from labelmodel.votes import from_snorkel

if TYPE_CHECKING:
    from labelmodel.model import LabelModel

__all__ = ["LabelModel", "from_snorkel"]


def __getattr__(name: str) -> object:
    # scikit-learn takes a second to import, and only the estimator class needs it.
    if name == "LabelModel":
        from labelmodel.model import LabelModel  # noqa: PLC0415

        return LabelModel
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
