"""Where the records came from and what became of them."""

from collections import Counter
from itertools import compress

from matplotlib.axes import Axes

from litsift.api.imports import Provenance
from litsift.report import charts
from litsift.report.batches import Batch
from litsift.report.parts import Figure, Section, share_of

_SOURCES_DRAWN = 6


class Flow:
    """Counts records by source, and articles by verdict."""

    def __init__(self, provenance: Provenance, *, provisional: bool) -> None:
        self._provenance, self._provisional = provenance, provisional
        self._counts: Counter[str] = Counter()
        self._articles: Counter[str] = Counter()
        self._duplicates: Counter[str] = Counter()
        self._relevant: Counter[str] = Counter()

    def read(self, batch: Batch) -> None:
        """Count a batch's records by source and by outcome."""
        first_sources = []
        for at, one in enumerate((*batch.stored, *batch.duplicates)):
            brought = self._provenance.of(one.imported_from, one.copies)
            for _, source, count in brought:
                self._duplicates[source] += count
            if at < len(batch.stored):
                first_sources.append(brought[0].source)
        self._articles.update(first_sources)
        self._duplicates.subtract(first_sources)
        self._relevant.update(compress(first_sources, batch.relevant.tolist()))
        for who, rows in (("people", batch.by_people), ("the model", ~batch.by_people)):
            self._counts[f"Included by {who}"] += int((batch.relevant & rows).sum())
            self._counts[f"Excluded by {who}"] += int((batch.irrelevant & rows).sum())
        self._counts["retracted"] += sum(one.retracted for one in batch.articles(batch.relevant))

    def section(self) -> Section:
        """Return the flow and the sources."""
        identified, steps = self._articles + self._duplicates, self._steps()
        section = Section("flow", "Records and decisions")
        section.findings.append(
            f"{share_of(steps['Included'], self._articles.total())} articles are relevant: "
            f"{steps['Included by people']:,} by people's decisions, and "
            f"{steps['Included by the model']:,} by the model alone."
        )
        if self._provisional:
            section.findings.append(
                "The model has no verdicts yet, so its counts in this report only divide the "
                "ranking. Decide a few relevant and a few irrelevant articles before you cite them."
            )
        if retracted := self._counts["retracted"]:
            section.findings.append(f"Retracted, and still among the relevant: {retracted:,}.")
        if unjudged := steps["Not yet screened"]:
            section.needs.append(
                f"The model cannot judge {unjudged:,} of the articles: it needs rules, or "
                "decisions both for and against, and a title or an abstract to read."
            )
        sources = [
            {"source": name, "identified": count, "duplicates": self._duplicates[name]}
            | {"included": self._relevant[name]}
            for name, count in identified.most_common()
        ]
        section.figures += [
            Figure(
                "flow",
                "From records to verdicts",
                "A person's decision on an abstract overrides the model's. For a review's PRISMA "
                "flow, use `litsift prisma`.",
                [{"step": step, "records": count} for step, count in steps.items()],
                _diagram(steps, identified),
            ),
            Figure(
                "sources",
                "Records by source",
                "Every row of every import is a record. An article counts for the source that "
                "brought it first, and its further records are duplicates.",
                sources,
            ),
        ]
        return section

    def _steps(self) -> dict[str, int]:
        counts, articles, duplicates = (
            self._counts,
            self._articles.total(),
            self._duplicates.total(),
        )
        steps = {"Identified": articles + duplicates, "Duplicates removed": duplicates}
        steps["Distinct articles"] = unjudged = articles
        for who in ("people", "the model"):
            verdicts = {key: counts[key] for key in (f"Excluded by {who}", f"Included by {who}")}
            steps |= {f"Screened by {who}": sum(verdicts.values())} | verdicts
            unjudged -= sum(verdicts.values())
        return steps | {"Not yet screened": unjudged, "Included": self._relevant.total()}


def _diagram(steps: dict[str, int], sources: Counter[str]) -> bytes:
    named = [f"{charts.label(name, 32)}: {count:,}" for name, count in sources.most_common()]
    if len(named) > _SOURCES_DRAWN:
        named[_SOURCES_DRAWN - 1 :] = [f"and {len(named) - _SOURCES_DRAWN + 1:,} more sources"]
    people, model, aside = 0.385, 0.615, 0.11
    places = {
        "Identified": (0.5, 0.87),
        "Duplicates removed": (0.84, 0.87),
        "Distinct articles": (0.5, 0.61),
        "Screened by people": (people, 0.42),
        "Screened by the model": (model, 0.42),
        "Excluded by people": (aside, 0.42),
        "Excluded by the model": (1 - aside, 0.42),
        "Included by people": (people, 0.24),
        "Included by the model": (model, 0.24),
        "Included": (0.5, 0.06),
    } | ({"Not yet screened": (0.84, 0.61)} if steps["Not yet screened"] else {})
    arrows = [("Identified", "Duplicates removed"), ("Identified", "Distinct articles")]
    arrows += [("Distinct articles", "Not yet screened")] * ("Not yet screened" in places)
    for who in ("people", "the model"):
        screened, included = f"Screened by {who}", f"Included by {who}"
        arrows += [("Distinct articles", screened), (screened, f"Excluded by {who}")]
        arrows += [(screened, included), (included, "Included")]

    def draw(axes: Axes) -> None:
        axes.set_axis_off()
        axes.set_ylim(0, 1.03)
        boxes = {}
        for step, place in places.items():
            lines = (
                [f"{step}: {steps[step]:,}", *named]
                if step == "Identified"
                else [step, f"{steps[step]:,}"]
            )
            shade = "#dcecf7" if step.startswith("Included") else "#f4f5f7"
            box = {"boxstyle": "round,pad=0.6", "facecolor": shade, "edgecolor": charts.GREY}
            text = axes.text(
                *place, "\n".join(lines), ha="center", va="center", bbox=box, linespacing=1.4
            )
            boxes[step] = text.get_bbox_patch()
        for start, end in arrows:
            arrow = {
                "arrowstyle": "-|>",
                "patchA": boxes[start],
                "patchB": boxes[end],
                "color": charts.INK,
            }
            axes.annotate("", places[end], places[start], arrowprops=arrow, zorder=5)

    return charts.picture(draw, 5.0)
