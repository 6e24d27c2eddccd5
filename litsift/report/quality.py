"""How well the model does on labels that it never saw: Leaman et al.'s Figure 1, and more."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve, roc_curve

from labelmodel.metrics import FEWEST_OF_A_CLASS
from labelmodel.votes import Floats
from litsift.report import charts
from litsift.report.parts import Figure, Row, Section, share_of
from streams.steps.score import Record

_NAMES = {"audit": "audit sample", "held_out": "held-out labels"}
_METRICS = ("auc", "average_precision", "sensitivity", "specificity", "precision", "f1")
_MOST_POINTS = 500
_MARKERS = "sD^vPX<>"
_LIMITS = (-0.02, 1.02)


def quality_section(evaluation: Record) -> Section:
    """Return the figures of each sample that has enough labels. `evaluation` holds its scores."""
    section = Section("quality", "The model's accuracy")
    for sample in sorted(evaluation["samples"], key=lambda sample: -sample["labels"]):
        if not sample["enough"]:
            continue
        name, auc = _NAMES[sample["kind"]], sample["methods"][0]["auc"]
        section.findings.append(
            f"On the {name}, of which {share_of(sample['relevant'], sample['labels'])} are "
            f"relevant, the area under the ROC curve is {auc['value']:.3f} "
            f"(95% interval {auc['low']:.3f} to {auc['high']:.3f}). {sample['meaning']}"
        )
        section.figures += [
            Figure(
                f"{sample['kind']}-{one.name}".replace("_", "-"),
                f"{one.title}: {name}",
                one.caption,
                one.rows,
                one.chart,
            )
            for one in _figures(sample)
        ]
    if not section.figures:
        section.needs.append(
            f"This needs {FEWEST_OF_A_CLASS} relevant and {FEWEST_OF_A_CLASS} irrelevant articles "
            "among decisions that the model never saw: the answered audit alerts, or the share "
            "that the task holds out."
        )
    return section


def _figures(sample: Record) -> list[Figure]:
    roc, recall = _curve_rows(sample)
    points = "Dots on the curves are each method's own threshold; other marks are queries."
    methods = [
        {"method": method["name"]}
        | {key: value for name in _METRICS for key, value in _interval(name, method).items()}
        for method in sample["methods"]
    ]
    calibration = [
        {"from": one["start"], "to": one["stop"], "labels": one["labels"]}
        | {"predicted": one["predicted"]}
        | _interval("observed", one)
        for one in sample["calibration"]
    ]
    figures = [
        Figure("roc", "ROC curve", points, roc, _curves(roc, "1 - specificity", "sensitivity")),
        Figure(
            "precision-recall",
            "Precision and recall",
            points,
            recall,
            _curves(recall, "recall", "precision"),
        ),
        Figure("methods", "Methods and queries", "The CSV has the 95% intervals too.", methods),
        Figure(
            "calibration",
            "Calibration",
            "The share that is relevant in each range of probability, with its 95% interval. "
            "A calibrated model lies on the diagonal.",
            calibration,
            _calibration(calibration),
        ),
    ]
    if ablation := sorted(sample["ablation"], key=lambda one: one["auc_change"]):
        rows = [
            {"without": one["name"], "change in auc": one["auc_change"]} | _interval("auc", one)
            for one in ablation
        ]
        changes = {"change": [one["auc_change"] for one in ablation]}
        chart = charts.bars([one["name"] for one in ablation], changes, "change in AUC")
        caption = "The model without each family of labeling functions. Nothing is trained again."
        figures.append(Figure("ablation", "Ablation", caption, rows, chart))
    return figures


def _interval(name: str, record: Record) -> Row:
    figure, title = record.get(name) or {}, name.replace("_", " ")
    return {title: figure.get("value")} | {
        f"{title} {end}": figure.get(end) for end in ("low", "high")
    }


def _curve_rows(sample: Record) -> tuple[list[Row], list[Row]]:
    truth, weights = sample["scores"]["truth"], sample["scores"]["weights"]
    roc: list[Row] = []
    recall: list[Row] = []
    for method, scores in sample["scores"]["probability"].items():
        false, true, _ = roc_curve(truth, scores, sample_weight=weights)
        precision, found, _ = precision_recall_curve(
            truth, scores, sample_weight=weights, drop_intermediate=True
        )
        curve = {"method": method, "kind": "curve"}
        roc += [curve | {"1 - specificity": x, "sensitivity": y} for x, y in _thinned(false, true)]
        # The last point is scikit-learn's convention, and no threshold gives it.
        recall += [
            curve | {"recall": x, "precision": y} for x, y in _thinned(found[:-1], precision[:-1])
        ]
    for method in sample["methods"]:
        point, found = {"method": method["name"], "kind": "point"}, method["sensitivity"]["value"]
        roc.append(
            point | {"1 - specificity": 1 - method["specificity"]["value"], "sensitivity": found}
        )
        if method["precision"]:
            recall.append(point | {"recall": found, "precision": method["precision"]["value"]})
    return roc, recall


def _thinned(xs: Floats, ys: Floats) -> list[list[float]]:
    kept = np.unique(np.linspace(0, len(xs) - 1, _MOST_POINTS).round().astype(int))
    points: list[list[float]] = np.column_stack((xs, ys))[kept].tolist()
    return points


def _curves(rows: list[Row], x: str, y: str) -> bytes:
    def draw(axes: Axes) -> None:
        methods, markers, handles = (
            list(dict.fromkeys(row["method"] for row in rows)),
            cycle(_MARKERS),
            [],
        )
        for method, colour in zip(methods, cycle(charts.COLOURS)):
            curve, point = (
                np.reshape(
                    [
                        (row[x], row[y])
                        for row in rows
                        if (row["method"], row["kind"]) == (method, kind)
                    ],
                    (-1, 2),
                )
                for kind in ("curve", "point")
            )
            is_ours = method == methods[0]
            style = "steps-post" if x == "recall" else "default"
            line = axes.plot(
                *curve.T, color=colour, lw=2 if is_ours else 1, drawstyle=style, zorder=2 + is_ours
            )
            marker = "o" if len(curve) else next(markers)
            mark = axes.plot(*point.T, marker, color=colour, mec="white", ms=8, zorder=4)
            handles.append((*line, *mark) if len(curve) else mark[0])
        axes.set(xlabel=x, ylabel=y, xlim=_LIMITS, ylim=_LIMITS)
        axes.grid()
        charts.legend(axes, handles, methods)

    return charts.picture(draw, 4.4, 7.2)


def _calibration(rows: list[Row]) -> bytes:
    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=charts.GREY)
        x, y, low, high = (
            [row[key] for row in rows]
            for key in ("predicted", "observed", "observed low", "observed high")
        )
        axes.vlines(x, low, high)
        axes.plot(x, y, "o", color=charts.COLOURS[0])
        axes.set(xlabel="predicted", ylabel="observed", xlim=_LIMITS, ylim=_LIMITS)
        axes.grid()

    return charts.picture(draw, 3.6, 4.2)
