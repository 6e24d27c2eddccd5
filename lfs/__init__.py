"""Articles, task files, and everything that votes on an article."""

from lfs.article import Article, InvalidRecordError, Section, parse_article
from lfs.errors import TaskError
from lfs.grammar import find_mentions
from lfs.python import ABSTAIN, IRRELEVANT, MISSING, RELEVANT, LabelingFunction, labeling_function
from lfs.tasks.loading import Task, built_in_tasks, load_task
from lfs.text import Match
from lfs.voter import Voter

__all__ = [
    "ABSTAIN",
    "IRRELEVANT",
    "MISSING",
    "RELEVANT",
    "Article",
    "InvalidRecordError",
    "LabelingFunction",
    "Match",
    "Section",
    "Task",
    "TaskError",
    "Voter",
    "built_in_tasks",
    "find_mentions",
    "labeling_function",
    "load_task",
    "parse_article",
]
