"""Checks a task file's tables, with errors that name the place and the likely slip."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args, get_type_hints

import msgspec
from msgspec.structs import replace

from lfs.errors import TaskError
from lfs.limits import Hung, each_within
from lfs.queries.nodes import QueryError
from lfs.queries.parsing import parse_query
from lfs.rules.patterns import MAX_UNROLLED, unrolled_length
from lfs.tasks.spec import MAX_LFS, MAX_TOPICS, TASK_FORMAT, CriterionSpec, LFSpec, TaskSpec, Terms

_MAX_EXPRESSION_LENGTH = 16_000
_FRAGMENT = re.compile(r"(?<!\\)\{([A-Za-z_]\w*)\}")
_OWN_KEYS = {"code", "classifier", "member", "members", "narrower"}
_EXPECTED = re.compile(r"Expected `(\w+)[^`]*`(.*?)(?:, got `\w+`)?(?: - at `\$\.(.*)`)?")
_KINDS = {
    "float": "a number",
    "int": "a whole number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list",
    "object": 'a table, such as { words = ["a"] }',
}
_CHOICE_KEYS = {"grammar", "learn", "view", "vote", "otherwise", "method", "fields", "needs"}
_RULE_KEYS = {"fields", "needs", "vote", "otherwise", "negation", "requires", "unless"}
_NO_RULE = {"learn", "hypothesis", "model", "column", "ask"}


def checked_spec(document: dict[str, Any], default_name: str) -> TaskSpec:
    """Return the task of a decoded file, with its fragments written out, or raise `TaskError`."""
    if (found := document.get("format", TASK_FORMAT)) != TASK_FORMAT:
        raise TaskError(f"this litsift reads task format {TASK_FORMAT}, not {found!r}")
    document = _with_topics_as_criteria(document)
    # Tables are converted one by one first, so that an error can name its table.
    for key, kind in (("criteria", CriterionSpec), ("lfs", LFSpec)):
        if not isinstance(tables := document.get(key, {}), dict):
            raise TaskError(f"write each of the {key} as a table of its own: [{key}.its_name]")
        for name, table in tables.items():
            converted(table, kind, f"{key}.{name}")
            for foreign in table.keys() & (
                _OWN_KEYS | (_RULE_KEYS if table.keys() & _NO_RULE else set())
            ):
                raise TaskError(f"{key}.{name}: {foreign} does not apply to this kind of LF")
    spec = converted({"name": default_name} | document, TaskSpec, "top level")
    if spec.independent:
        spec = replace(spec, lfs=_for_each_topic(spec))
    if len(spec.lfs) > MAX_LFS:
        raise TaskError(f"a task may have at most {MAX_LFS} LFs")
    if spec.target_recall:
        if document.keys() & {"threshold", "max_threshold"} or any(
            one.threshold for one in spec.criteria.values()
        ):
            raise TaskError("give target_recall or a threshold, not both")
        if spec.method != "covariance":
            raise TaskError(f"target_recall needs the default method, not {spec.method}")
    criteria = {
        name: replace(
            criterion,
            prevalence=criterion.prevalence or spec.prevalence,
            threshold=criterion.threshold or spec.threshold,
        )
        for name, criterion in (spec.criteria or {spec.name: CriterionSpec()}).items()
    }
    fragments: dict[str, str] = {}
    for name, expression in spec.fragments.items():
        fragments[name] = _written_out(expression, fragments, f"fragments.{name}")
    lfs = {
        name: with_criterion(name, _checked_lf(f"lfs.{name}", lf, fragments), criteria)
        for name, lf in spec.lfs.items()
    }
    lfs |= _taught_by_judges(lfs)
    for name, query in spec.comparisons.items():
        _check_query(f"comparisons.{name}", query)
    return replace(
        spec, criteria=criteria, lfs=_with_members(lfs, spec.learning.members), fragments={}
    )


def _with_topics_as_criteria(document: dict[str, Any]) -> dict[str, Any]:
    if "independent" in document:
        raise TaskError("top level: unknown key independent; write [topics.its_name] tables")
    if "topics" not in document:
        return document
    topics, lfs = document["topics"], document.get("lfs", {})
    if "criteria" in document:
        raise TaskError("give topics or criteria, not both")
    if not isinstance(topics, dict) or not 2 <= len(topics) <= MAX_TOPICS:
        raise TaskError(f"write from 2 to {MAX_TOPICS} topics, each as a table: [topics.its_name]")
    for name, table in topics.items():
        converted(table, CriterionSpec, f"topics.{name}")
    for name, table in lfs.items() if isinstance(lfs, dict) else ():
        if isinstance(table, dict) and "topic" in table:
            if (topic := str(table.pop("topic"))) not in topics:
                raise TaskError(f"lfs.{name}: no topic is named {topic}{hint(topic, topics)}")
            table["criterion"] = topic
    others = {key: value for key, value in document.items() if key != "topics"}
    return others | {"criteria": topics, "independent": True}


def _for_each_topic(spec: TaskSpec) -> dict[str, LFSpec]:
    """An LF that names no topic votes on each: `text` becomes `text_treatment` and so on."""
    lfs = {name: lf for name, lf in spec.lfs.items() if lf.criterion}
    for name, lf in spec.lfs.items():
        for topic in () if lf.criterion else spec.criteria:
            if (own := f"{name}_{topic}") in lfs:
                raise TaskError(f"lfs.{own}: {name} has this name for the topic {topic}")
            lfs[own] = replace(lf, criterion=topic)
    return lfs


def _taught_by_judges(lfs: Mapping[str, LFSpec]) -> dict[str, LFSpec]:
    """Return a text model for each judged criterion that lacks one to learn from its votes."""
    judged = dict.fromkeys(lf.criterion for lf in lfs.values() if lf.judges)
    taught = {lf.criterion for lf in lfs.values() if lf.learn == "votes"}
    description = "Reads like the articles that the other LFs point to"
    return {
        f"{criterion}_taught": LFSpec(
            learn="votes", view="text_and_mesh", criterion=criterion, description=description
        )
        for criterion in judged
        if criterion not in taught and f"{criterion}_taught" not in lfs
    }


def _with_members(lfs: Mapping[str, LFSpec], members: int) -> dict[str, LFSpec]:
    """Make a family of each LF that learns from labels: `text` becomes `text_1`, `text_2`…"""
    result = {}
    for name, lf in lfs.items():
        if lf.learn != "labels" or members == 1:
            result[name] = replace(lf, classifier=name) if lf.learn else lf
            continue
        for member in range(members):
            if (own_name := f"{name}_{member + 1}") in lfs:
                raise TaskError(f"lfs.{own_name}: a member of the family {name} has this name")
            result[own_name] = replace(lf, classifier=name, member=member, members=members)
    return result


def _check_query(place: str, query: str) -> None:
    try:
        parse_query(query)
    except QueryError as error:
        raise TaskError(f"{place}: {error}") from None


def converted[Spec: msgspec.Struct](table: object, kind: type[Spec], place: str) -> Spec:
    """Make a table into a spec, or raise a `TaskError` that starts with its `place`."""
    if isinstance(table, dict):
        for key in table.keys() - set(kind.__struct_fields__):
            raise TaskError(f"{place}: unknown key {key}{hint(key, kind.__struct_fields__)}")
        # People write a list of one as the item alone.
        for key in table.keys() & {"words", "regex", "fields", "needs", "python"}:
            table[key] = [table[key]] if isinstance(table[key], str) else table[key]
        for key in table.keys() & _CHOICE_KEYS:
            table[key] = _lower_case(table[key])
        for key in table.keys() & {"requires", "unless"}:
            converted(table[key], Terms, f"{place}.{key}")
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise TaskError(f"{place}: {_plain(str(error))}{_choices(str(error), kind)}") from None


def _plain(error: str) -> str:
    """Put msgspec's message about a value into a task file's terms.

    >>> _plain("Expected `float` <= 10.0 - at `$.weight`")
    'weight must be a number <= 10.0'
    """
    if not (found := _EXPECTED.fullmatch(error)):
        return error
    return f"{found[3] or 'it'} must be {_KINDS.get(found[1], found[1])}{found[2]}"


def _choices(error: str, kind: type[msgspec.Struct]) -> str:
    """Return the end of an error about a wrong word: the nearest right one, or all of them."""
    if not (wrong := re.match(r"Invalid enum value '(.*)' - at `\$\.(\w+)", error)):
        return ""
    choices = list(_literals(get_type_hints(kind)[wrong[2]]))
    return hint(wrong[1], choices) or f" (choose from {', '.join(choices)})"


def _literals(annotation: object) -> Iterator[str]:
    for part in get_args(annotation):
        yield from [part] if isinstance(part, str) else _literals(part)


def _lower_case(value: object) -> object:
    if isinstance(value, list):
        return [_lower_case(item) for item in value]
    return value.strip().lower() if isinstance(value, str) else value


def _checked_lf(place: str, lf: LFSpec, fragments: Mapping[str, str]) -> LFSpec:
    kinds = (
        lf.words or lf.regex,
        lf.query or lf.learn,
        lf.grammar,
        lf.slow,
        lf.column,
        lf.outside,
        lf.ask and lf.hypothesis,
    )
    if sum(map(bool, kinds)) > 1:
        raise TaskError(f"{place} mixes kinds of LF, such as words and a query; make an LF of each")
    if not any(kinds):
        raise TaskError(
            f"{place}: give it words or regex, a query, a grammar, learn, a hypothesis, a model, "
            "a column, ask, or outside = true"
        )
    if lf.contrary and not lf.hypothesis:
        raise TaskError(f"{place}: a contrary needs a hypothesis")
    if lf.learn and (lf.learn == "query") != bool(lf.query):
        raise TaskError(f'{place}: learn = "query" and a query go together')
    if lf.view != "text" and lf.learn not in ("labels", "votes"):
        raise TaskError(f"{place}: only an LF that learns from labels or votes has a view")
    if lf.query:
        _check_query(place, lf.query)
    if lf.negation and lf.grammar:
        raise TaskError(f"{place}: negation applies to words and regex, not to a grammar")
    return replace(
        _checked_terms(place, lf, fragments),
        requires=lf.requires and _checked_terms(f"{place}.requires", lf.requires, fragments),
        unless=lf.unless and _checked_terms(f"{place}.unless", lf.unless, fragments),
    )


def _checked_terms[Checked: Terms](
    place: str, terms: Checked, fragments: Mapping[str, str]
) -> Checked:
    for word in terms.words:
        if not word.strip("*- \t\n"):
            raise TaskError(f"{place}: {word!r} is not a word")
    expressions = tuple(_written_out(expression, fragments, place) for expression in terms.regex)
    for written, expression in zip(terms.regex, expressions, strict=True):
        if "\b" in expression:
            raise TaskError(f"{place}: put {written!r} in single quotes, which keep a backslash")
        try:
            (matches_nothing,) = each_within(1, re.compile(expression).fullmatch, [""])
        except (re.error, OverflowError) as error:
            raise TaskError(f"{place}: {written!r} is no regular expression: {error}") from None
        if isinstance(matches_nothing, Hung) or unrolled_length(expression) > MAX_UNROLLED:
            raise TaskError(f"{place}: the repeats of {written!r} make it too long; use fewer")
        if matches_nothing:
            raise TaskError(f"{place}: {written!r} matches every text, even an empty one")
    return replace(terms, regex=expressions)


def _written_out(expression: str, fragments: Mapping[str, str], place: str) -> str:
    def fragment(match: re.Match[str]) -> str:
        if match[1] not in fragments:
            raise TaskError(f"{place}: unknown fragment {match[0]}{hint(match[1], fragments)}")
        return f"(?:{fragments[match[1]]})"

    # A long expression may be wrapped: line breaks and their indentation are not part of it.
    written_out = _FRAGMENT.sub(fragment, re.sub(r"\n\s*", "", expression))
    if len(written_out) > _MAX_EXPRESSION_LENGTH:
        raise TaskError(f"{place}: an expression is over {_MAX_EXPRESSION_LENGTH:,} characters")
    return written_out


def with_criterion(name: str, lf: LFSpec, criteria: Mapping[str, CriterionSpec]) -> LFSpec:
    """Return an LF that names one of the criteria."""
    if not lf.criterion and len(criteria) == 1:
        return replace(lf, criterion=next(iter(criteria)))
    if lf.criterion not in criteria:
        raise TaskError(
            f"lfs.{name}: its criterion must be one of {', '.join(criteria)}"
            + hint(lf.criterion, criteria)
        )
    return lf


def hint(word: str, choices: Iterable[str]) -> str:
    """Return the end of a message that names the nearest choice, if one is near."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" (did you mean {close[0]}?)" if close else ""
