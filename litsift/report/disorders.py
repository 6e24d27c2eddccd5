"""Clusters enriched disorders by the MeSH ancestors that they share: Leaman et al.'s Figure 4."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import dendrogram, linkage

from lfs.queries.mesh_tree import MeshTree
from litsift.report import charts
from litsift.report.parts import Figure, Row

_DISORDERS_DRAWN = 30


def dendrogram_figure(name: str, what: str, enriched: list[Row], tree: MeshTree) -> Figure | None:
    """Return the dendrogram of the most frequent disorders among some terms, if two are."""
    counts: dict[str, int] = {}
    for row in sorted(enriched, key=lambda row: -row["relevant"]):
        if len(counts) < _DISORDERS_DRAWN and (heading := tree.heading(row["term"])):
            counts.setdefault(heading, row["relevant"])
    if len(headings := sorted(counts)) < 2:
        return None
    lineages = [tree.lineage(heading) for heading in headings]
    shared = np.array([len(one & other) for one, other in combinations(lineages, 2)], float)
    # Leaves stand at one more than any two share, so that every branch has a length.
    leaves_at = shared.max() + 1
    drawn = dendrogram(linkage(leaves_at - shared, "average", optimal_ordering=True), no_plot=True)
    order = drawn["leaves"]

    def draw(axes: Axes) -> None:
        for places, distances in zip(drawn["icoord"], drawn["dcoord"], strict=True):
            joined = leaves_at - np.array(distances)
            axes.plot(
                joined, places, color=charts.COLOURS[0] if joined.min() > 1e-9 else charts.GREY
            )
        names = [f"{charts.label(headings[at])} ({counts[headings[at]]:,})" for at in order]
        # scipy puts the leaves at 5, 15, 25 and so on.
        axes.set_yticks(10 * np.arange(len(order)) + 5, names)
        axes.tick_params("y", length=0, labelleft=False, labelright=True)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(
            xlabel="MeSH ancestors in common, on average",
            xlim=(-0.1, leaves_at),
            ylim=(10 * len(order), 0),
        )
        axes.spines["left"].set_visible(False)

    rows = [
        {"disorder": headings[at], "relevant articles": counts[headings[at]]}
        | {headings[other]: len(lineages[at] & lineages[other]) for other in order}
        for at in order
    ]
    return Figure(
        f"disorders-{name}",
        f"Disorders among the enriched {what}",
        "The most frequent, with their numbers of relevant articles, joined by average linkage on "
        "the ancestors that they share in MeSH (U.S. National Library of Medicine).",
        rows,
        charts.picture(draw, 0.9 + 0.2 * len(order)),
    )
