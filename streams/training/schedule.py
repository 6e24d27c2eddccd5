"""When a training is due."""

from streams.state.model import TRAINING_FORMAT
from streams.state.task_version import TaskVersion
from streams.storage.sqlite.archive import Archive
from streams.training.trainer import MIN_ARTICLES

# Training waits until this share of the collection has changed, so that the cost of voting again
# stays constant for each article. Without learned LFs it reads no text, and need not wait as long.
_RETRAIN_SHARE, _RULES_RETRAIN_SHARE = 0.25, 0.01
# Below this many articles a training is quick, and the share shrinks with the collection.
_FULL_SHARE_ARTICLES = 25_000


def training_is_due(archive: Archive, task_version: TaskVersion) -> bool:
    """Whether the task, the labels or enough of the articles have changed since the training."""
    training, now, articles = archive.training(), archive.progress(), archive.article_count()
    calibrated = task_version.spec.method == "covariance"
    if training is None:
        unsupervised = any(lf.learn != "labels" for lf in task_version.learned.values())
        enough = articles >= (1 if calibrated else MIN_ARTICLES)
        return bool(now.label_changes or archive.trained()) or (
            (calibrated or unsupervised) and enough
        )
    share = _RETRAIN_SHARE if task_version.learned else _RULES_RETRAIN_SHARE
    share *= min(training.articles / _FULL_SHARE_ARTICLES, 1)
    return (
        (training.task_version, training.format) != (task_version.number, TRAINING_FORMAT)
        or training.progress.label_changes != now.label_changes
        or abs(now.revisions - training.progress.revisions) > share * training.articles
    )
