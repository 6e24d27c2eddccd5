"""Two hops in Quix Streams:  python -m benchmarks.peers.quix BROKER PREFIX RULES TRAINING"""

import json
import sys
from pathlib import Path

from quixstreams import Application

from benchmarks.peers.plain import Rules, TextModels

BATCH = 200


def main(broker, prefix, rules_path, training):
    rules, records = Rules(rules_path), json.loads(Path(training).read_text())
    models = TextModels(records, rules.probabilities(list(map(rules.votes, records))))
    app = Application(broker, consumer_group=f"{prefix}.quix", auto_offset_reset="earliest")
    articles, outputs, predictions = (
        app.topic(f"{prefix}.{name}") for name in ("articles", "lf-outputs", "predictions")
    )
    waiting = []

    def vote(record):
        # scikit-learn is several times slower one article at a time. A crash would lose these.
        waiting.append(record)
        if len(waiting) < BATCH:
            return []
        batch, waiting[:] = waiting[:], []
        scored = zip(batch, models.scores(batch).tolist(), strict=True)
        return [{"id": one["id"], "votes": rules.votes(one), "text": text} for one, text in scored]

    def score(output):
        return output | {"score": float(rules.probabilities(output["votes"])) + output["text"]}

    app.dataframe(articles).apply(vote, expand=True).to_topic(outputs, key=lambda one: one["id"])
    app.dataframe(outputs).apply(score).to_topic(predictions)
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
