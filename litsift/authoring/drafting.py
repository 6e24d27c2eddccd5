"""Writes a first task file from a topic, keywords, criteria or a search strategy."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from lfs import TaskError
from lfs.plain import one_line
from lfs.tasks.loading import spec_of
from lfs.text import encodable, fold
from litsift.authoring.strategies import checked_strategy
from streams.errors import BadRequestError

# Words of review titles that say nothing of the topic.
_EMPTY_WORDS = {
    *("review", "reviews", "systematic", "meta", "analysis", "study", "studies", "evidence"),
    *("effect", "effects", "effectiveness", "efficacy", "assessment", "role", "impact", "use"),
    *("patients", "people", "does", "versus", "vs", "related", "based"),
}
_ENDING = re.compile(r"(?<=\w{5})(?:ations?|ing|ies|ed|es|[sye])$|(?<=\w{3}[^sui])s$")
_MAX_TOPIC_WORDS = 20

_START = """\
# A litsift task. Try an edit on a collection with:  litsift lfs --task THIS_FILE --dir FOLDER

format = 1
name = {name}
description = {description}
{guidelines}# The share of articles that you expect to be relevant. Your decisions correct it.
prevalence = 0.1
# To have litsift mark enough articles to keep 95% of the relevant ones, as for an update:
# target_recall = 0.95

# A review has few labels, so all of them train one classifier. Audit alerts measure it.
[learning]
members = 1
held_out = 0

[lfs.text]
description = "Reads like the articles that people found relevant"
learn = "labels"
view = "{view}"

[lfs.self_trained]
description = "Reads like the articles that the rules point to"
learn = "votes"

# Each rule votes "relevant" where it matches; * stands for the rest of a word. A weight of 1 is a
# hint, and 4 nearly settles it. Put synonyms into one rule.
"""
_END = """
# A rule can also vote against:
#
# [lfs.animals_only]
# vote = "irrelevant"
# words = ["mice", "rats"]
# unless.words = ["patients"]
"""


def draft_task(
    name: str,
    topic: str = "",
    keywords: Sequence[str] = (),
    query: str = "",
    *,
    semantic: bool = False,
    guidelines: str = "",
    criteria: Sequence[str] = (),
) -> str:
    """Return the text of a commented task file. Each keyword may hold synonyms, set apart by |.

    Each of the `criteria` becomes a question for a language model, and a line of the guidelines.

    >>> "metformin*" in draft_task("trial", "Does metformin prevent dementia?")
    True
    """
    rules: dict[str, list[str]] = {}
    for keyword in keywords:
        if synonyms := [word.strip() for word in keyword.split("|") if word.strip()]:
            rules[lf_name("keyword", synonyms[0], rules)] = [
                f"words = {toml(synonyms)}",
                "weight = 2",
            ]
    stems = _stems(topic)
    for stem in stems:
        rules[lf_name("topic", stem, rules)] = [
            f"words = {toml([stem])}",
            "weight = 1",
            'family = "topic"',
        ]
    if query.strip():
        checked_strategy(query)
        rules["query"] = [f"query = {_long_text(query)}", "weight = 2"]
    for number, question in enumerate(questions := [*filter(None, map(one_line, criteria))], 1):
        rules[f"criterion_{number}"] = [f"ask = {toml(question)}"]
    guidelines = guidelines or "\n".join(f"- {question}" for question in questions)
    if not rules:
        raise BadRequestError("give a topic with some telling words, keywords, criteria or a query")
    view = "semantic" if semantic else "text_and_mesh"
    shown = f"guidelines = {_long_text(guidelines)}\n" * bool(guidelines.strip())
    text = _START.format(name=toml(name), description=toml(topic), guidelines=shown, view=view)
    text += "".join(f"\n[lfs.{key}]\n" + "\n".join(lines) + "\n" for key, lines in rules.items())
    text = encodable(text + _END)
    try:
        spec_of(text, Path(name), "the task")
    except TaskError as error:
        raise BadRequestError(str(error).removeprefix("the task: ")) from None
    return text


def split_keywords(text: str) -> list[str]:
    """Return the keywords that commas, semicolons or lines set apart."""
    return re.split("[,;\n]", text)


def toml(value: str | list[str]) -> str:
    """Return text, or a list of texts, as TOML writes it."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", " ")


def lf_name(kind: str, words: str, taken: Sequence[str] | dict[str, list[str]]) -> str:
    """Return a name that needs no quotes and is not taken."""
    name = "_".join([kind, *re.findall("[a-z0-9]+", fold(words).decode())])[:40]
    return name if name not in taken else f"{name}_{len(taken) + 1}"


def _long_text(text: str) -> str:
    """Return text of several lines as TOML, with its quotes as they are if that is possible."""
    lines = "\n".join(text.strip().splitlines())
    is_plain = "'''" not in f"{lines}'" and lines.replace("\n", "").replace("\t", "").isprintable()
    return tomlkit.string(lines, literal=is_plain, multiline=True).as_string()


def _stems(topic: str) -> list[str]:
    # scikit-learn is slow to load.
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # noqa: PLC0415

    empty = _EMPTY_WORDS | ENGLISH_STOP_WORDS
    words = re.findall(r"[^\W\d]\w+", topic)
    # An abbreviation must match whole.
    stems = (
        word if word.isupper() or len(word) < 4 else _ENDING.sub("", word.lower()) + "*"
        for word in words
        if word.lower() not in empty or (word.isupper() and not topic.isupper())
    )
    return list(dict.fromkeys(stems))[:_MAX_TOPIC_WORDS]
