"""The stopping test: on real reviews, on their updates, and on orders that have no skill."""

import numpy as np

from benchmarks.common import print_table, read_records
from benchmarks.long_covid import collection_of
from benchmarks.screening import ours, starts
from benchmarks.verdicts import review_sets
from labelmodel.stopping import Reading, published_p_value, stopping_test

POOL, ORDERS = 3000, 400
# The test is likeliest to err at the last few finds before the target.
LOOKS = 12
FORECASTS = (20, 40)
UPDATE, UPDATE_RELEVANT = 130, 13


def says_stop(labels, pool, target=0.95, confidence=0.95):
    return stopping_test(Reading.closed(labels, pool), target, confidence).may_stop


def published_says_stop(labels, pool, target=0.95, confidence=0.95):
    return published_p_value(labels, pool, target) < 1 - confidence


def stops_too_soon(labels, target, confidence=0.95, test=says_stop):
    """Whether a reviewer who looks just before each find would stop below the target."""
    finds = np.flatnonzero(labels)
    short = int(np.ceil(target * len(finds) - 1e-9))
    looks = finds[max(short - LOOKS, 0) : short]
    return any(test(labels[:at], len(labels), target, confidence) for at in looks)


def invented_order(random, relevant, hidden=1.0):
    """A ranking that puts the relevant articles early, but for a `hidden` share of them."""
    places = random.random(POOL)
    easy = np.arange(POOL) < relevant * (1 - hidden)
    places[easy] = random.exponential(0.04, easy.sum())
    return np.argsort(places) < relevant


def worst_cases():
    random, rows = np.random.default_rng(0), []
    for target, hidden in ((0.95, 1.0), (0.8, 1.0), (0.95, 0.4), (0.95, 0.15)):
        for name, test in (("litsift", says_stop), ("published", published_says_stop)):
            row = {"recall target": target, "placed at random": hidden, "test": name}
            for relevant in (19, 41, 101, 301):
                orders = (invented_order(random, relevant, hidden) for _ in range(ORDERS))
                early = [stops_too_soon(one, target, test=test) for one in orders]
                row[f"{relevant} relevant"] = np.mean(early)
            rows.append(row)
    print_table(f"The share of {ORDERS} invented orders stopped too soon, at 95% confidence", rows)


def unlabelled(records):
    return [{key: one[key] for key in one.keys() - {"label"}} for one in records]


def screened(collection, order):
    """Decide 1% at a time in this order, and yield the test with the relevant articles unread."""
    canonical = {one["id"] for one in collection.predictions() if "duplicate_of" not in one}
    labels = [
        {"id": one, "label": int(label)}
        for one, label in zip(order.order, order.relevant, strict=True)
        if one in canonical
    ]
    for batch in np.array_split(labels, 100):
        collection.label(batch.tolist())
        test = collection.stopping()
        yield test, sum(one["label"] for one in labels) - test["found"]


def real_run(records, start):
    result = {}
    with collection_of(unlabelled(records), "review") as collection:
        for percent, (test, left) in enumerate(screened(collection, ours(records, start)), 1):
            result[percent] = test | {"left": left}
            if test["may_stop"] and percent >= max(FORECASTS):
                break
    stop = next(one for one in result.values() if one["may_stop"])
    return result, stop


def real_reviews(reviews):
    runs = [real_run(records, start) for records in reviews for start in starts(records)]
    read = np.array([stop["read"] / (stop["read"] + stop["unread"]) for _, stop in runs])
    recall = np.array([stop["found"] / (stop["found"] + stop["left"]) for _, stop in runs])
    row = {"mean share read": read.mean(), "reach 95%": (recall >= 0.95).mean()}
    row |= {"mean recall": recall.mean(), "lowest": recall.min()}
    print_table(f"Where `stopping` first says stop, in {len(runs)} runs", [row])
    rows = []
    for percent in FORECASTS:
        expected, left, reading, needed = np.transpose(
            [
                (one["expected_remaining"], one["left"], one["expected_reading"], more)
                for tests, stop in runs
                for one, more in [(tests[percent], stop["read"] - tests[percent]["read"])]
            ]
        )
        rows.append(
            {"read": f"{percent}%", "none remain": (left == 0).mean()}
            | {"remaining": within_two(expected, left)}
            | {"remaining, both plus one": within_two(expected + 1, left + 1)}
            | {"reading left": within_two(reading, np.maximum(needed, 0))}
        )
    print_table("The share of the runs whose forecast is within a factor of two", rows)


def within_two(estimate, truth):
    return ((estimate <= 2 * truth) & (truth <= 2 * estimate)).mean()


def update_run(records, to_the_end):
    """Screen a review, add an update, and read on by rank until the test says stop again."""
    chance = np.random.default_rng(0)
    ayes, noes = ([one for one in records if one["label"] == label] for label in (1, 0))
    update = [*chance.choice(ayes, UPDATE_RELEVANT, replace=False)]
    update += [*chance.choice(noes, UPDATE - UPDATE_RELEVANT, replace=False)]
    truth, new = {one["id"]: one["label"] for one in records}, {one["id"] for one in update}
    first = [one for one in records if one["id"] not in new]
    with collection_of(unlabelled(first), "review") as collection:
        for test, _ in screened(collection, ours(first, starts(first)[0])):
            if test["may_stop"] and not to_the_end:
                break
        collection.add(unlabelled(update))
        before = test = collection.stopping()
        while True:
            counted = (one for one in collection.predictions() if "duplicate_of" not in one)
            unread = [(one["probability"], one["id"]) for one in counted if "label" not in one]
            if test["may_stop"]:
                break
                # As on the review page, a search that has passed the test is not read any further.
            only_new = test["still_to_read"] < test["unread"]
            ranked = [one for _, one in sorted(unread) if one in new or not only_new]
            collection.label({"id": one, "label": truth[one]} for one in ranked[:-11:-1])
            test = collection.stopping()
    left = [one for _, one in unread if truth[one]]
    return {
        "stale stops": before["may_stop"],
        "expected in the unread": before["expected_remaining"],
        "truly there": test["found"] - before["found"] + len(left),
        "read after the update": test["read"] - before["read"],
        "the update's recall": 1 - len(new.intersection(left)) / UPDATE_RELEVANT,
        "reach 95% in all": test["found"] >= 0.95 * (test["found"] + len(left)),
    }


def updates(reviews):
    rows = []
    for name, to_the_end in (("to its end", True), ("until the test said stop", False)):
        runs = [update_run(records, to_the_end) for records in reviews]
        rows.append({"screened": name} | {key: np.mean([r[key] for r in runs]) for key in runs[0]})
    print_table(f"An update of {UPDATE} articles, {UPDATE_RELEVANT} relevant: means", rows)


def main():
    for name, paths in review_sets():
        print(f"\n## The {name} reviews")
        real_reviews(reviews := list(map(read_records, paths)))
        updates(reviews)
    worst_cases()
