"""Loads and checks task files."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import msgspec
from msgspec.structs import replace

from lfs.errors import TaskError
from lfs.limits import Hung, each_within
from lfs.patterns import MAX_UNROLLED, unrolled_length
from lfs.python import LabelingFunction, functions_in
from lfs.query import QueryError, parse_query
from lfs.spec import MAX_LFS, TASK_FORMAT, TEXT_VIEWS, CriterionSpec, LFSpec, TaskSpec, Terms

_BUILT_IN = Path(__file__).parent / "tasks"
_MAX_FILE_BYTES = 5_000_000
_MAX_EXPRESSION_LENGTH = 16_000
# tomllib's time and memory grow with the square of a key's parts.
_MAX_KEY_PARTS = 50
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_ENDLESS_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{_MAX_KEY_PARTS}}}", re.MULTILINE)
_FRAGMENT = re.compile(r"(?<!\\)\{([A-Za-z_]\w*)\}")
_OWN_KEYS = {"code", "classifier", "member", "members"}
_CHOICE_KEYS = {"grammar", "learn", "view", "vote", "otherwise", "method", "fields", "needs"}
_RULE_KEYS = {"fields", "needs", "vote", "otherwise", "negation", "requires", "unless"}
_NO_RULE = {"learn", "hypothesis", "model"}
_Spec = TypeVar("_Spec", bound=msgspec.Struct)
_Terms = TypeVar("_Terms", bound=Terms)


@dataclass(frozen=True)
class Task:
    """A checked task: fragments are written out, and every LF names its criterion.

    `source` is the built-in name or the path that it was loaded from.
    """

    spec: TaskSpec
    source: str = ""
    functions: Mapping[str, LabelingFunction] = field(default_factory=dict)

    def with_lfs(self, *functions: LabelingFunction) -> "Task":
        """Return this task with Python LFs added."""
        lfs = dict(self.spec.lfs)
        for function in functions:
            if not isinstance(function, LabelingFunction):
                raise TaskError(f"{function!r} needs the @labeling_function decorator")
            if function.name in lfs:
                raise TaskError(f"two LFs are named {function.name}")
            settings = {key: getattr(function, key) for key in ("weight", "family", "criterion")}
            lf = _convert(settings | {"code": function.code_hash()}, LFSpec, function.name)
            lfs[function.name] = _with_criterion(function.name, lf, self.spec.criteria)
        named = {function.name: function for function in functions}
        return Task(replace(self.spec, lfs=lfs), self.source, {**self.functions, **named})

    def with_embeddings(self) -> "Task":
        """Return this task with the `semantic` view in every LF that learns text from labels."""
        lfs = {
            name: replace(lf, view="semantic")
            if lf.learn == "labels" and lf.view in TEXT_VIEWS
            else lf
            for name, lf in self.spec.lfs.items()
        }
        if not any(lf.view == "semantic" for lf in lfs.values()):
            raise TaskError(f'{self.source}: embeddings need an LF with learn = "labels"')
        return Task(replace(self.spec, lfs=lfs), self.source, self.functions)


def built_in_tasks() -> list[str]:
    """Return the names of the tasks that come with litsift."""
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_task(source: str | Path) -> Task:
    """Load a built-in task by name, or a task file. Its Python files are run.

    >>> load_task("longcovid").spec.prevalence
    0.03
    """
    built_in = str(source).lower() in built_in_tasks()
    path = _BUILT_IN / f"{str(source).lower()}.toml" if built_in else Path(source)
    if not path.is_file():
        names, hint = ", ".join(built_in_tasks()), _hint(str(source), built_in_tasks())
        raise TaskError(f"{source} is neither a task file nor a built-in task ({names}){hint}")
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise TaskError(f"a task file may hold at most {_MAX_FILE_BYTES:,} bytes")
        spec = _checked(_document(path), default_name=path.stem)
        spec = replace(spec, lfs={name: _located(lf, path.parent) for name, lf in spec.lfs.items()})
        task = Task(spec, path.stem if built_in else str(path.resolve()))
        for file in spec.python:
            task = task.with_lfs(*_load_functions(path.parent / file))
    except UnicodeDecodeError:
        raise TaskError(f"{source}: a task file must be saved as UTF-8") from None
    except (TaskError, tomllib.TOMLDecodeError, OSError, RecursionError) as error:
        raise TaskError(f"{source}: {error}") from None
    return task


def _document(path: Path) -> dict[str, Any]:
    """Read a task file, laid over the built-in task that it `extends`."""
    if _ENDLESS_KEY.search(text := path.read_text("utf-8-sig")):
        raise TaskError(f"a dotted key may have at most {_MAX_KEY_PARTS} parts")
    document = tomllib.loads(text)
    if (base := document.pop("extends", None)) is None:
        return document
    if base not in built_in_tasks():
        raise TaskError(
            f"extends: no built-in task is named {base}{_hint(str(base), built_in_tasks())}"
        )
    return _laid_over(_document(_BUILT_IN / f"{base}.toml"), document)


def _laid_over(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in base.keys() & own.keys() if type(base[key]) is type(own[key]) is dict)
    return base | own | {key: _laid_over(base[key], own[key]) for key in tables}


def _located(lf: LFSpec, folder: Path) -> LFSpec:
    """A model is a folder beside the task file, or else a name on the model hub."""
    local = folder / lf.model
    return replace(lf, model=str(local.resolve())) if lf.model and local.is_dir() else lf


def _load_functions(path: Path) -> list[LabelingFunction]:
    try:
        functions = functions_in(path)
    except Exception as error:
        raise TaskError(f"{path.name} failed: {type(error).__name__}: {error}") from None
    if not functions:
        raise TaskError(f"{path.name} holds no function marked @labeling_function")
    return functions


def _checked(document: dict[str, Any], default_name: str) -> TaskSpec:
    if (found := document.get("format", TASK_FORMAT)) != TASK_FORMAT:
        raise TaskError(f"this litsift reads task format {TASK_FORMAT}, not {found!r}")
    # Tables are converted one by one first, so that an error can name its table.
    for key, kind in (("criteria", CriterionSpec), ("lfs", LFSpec)):
        if not isinstance(tables := document.get(key, {}), dict):
            raise TaskError(f"write each of the {key} as a table of its own: [{key}.its_name]")
        for name, table in tables.items():
            _convert(table, kind, f"{key}.{name}")
            for foreign in table.keys() & (
                _OWN_KEYS | (_RULE_KEYS if table.keys() & _NO_RULE else set())
            ):
                raise TaskError(f"{key}.{name}: {foreign} does not apply to this kind of LF")
    spec = _convert({"name": default_name} | document, TaskSpec, "top level")
    if len(spec.lfs) > MAX_LFS:
        raise TaskError(f"a task may have at most {MAX_LFS} LFs")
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
        name: _with_criterion(name, _checked_lf(f"lfs.{name}", lf, fragments), criteria)
        for name, lf in spec.lfs.items()
    }
    for name, query in spec.comparisons.items():
        _check_query(f"comparisons.{name}", query)
    return replace(
        spec, criteria=criteria, lfs=_with_members(lfs, spec.learning.members), fragments={}
    )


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


def _convert(table: object, kind: type[_Spec], place: str) -> _Spec:
    if isinstance(table, dict):
        for key in table.keys() - set(kind.__struct_fields__):
            raise TaskError(f"{place}: unknown key {key}{_hint(key, kind.__struct_fields__)}")
        # People write a list of one as the item alone.
        for key in table.keys() & {"words", "regex", "fields", "needs", "python"}:
            table[key] = [table[key]] if isinstance(table[key], str) else table[key]
        for key in table.keys() & _CHOICE_KEYS:
            table[key] = _lower_case(table[key])
        for key in table.keys() & {"requires", "unless"}:
            _convert(table[key], Terms, f"{place}.{key}")
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise TaskError(f"{place}: {error}{_choices(str(error), kind)}") from None


def _choices(error: str, kind: type[msgspec.Struct]) -> str:
    """After a wrong word, name the nearest right one, or else all of them."""
    if not (wrong := re.match(r"Invalid enum value '(.*)' - at `\$\.(\w+)", error)):
        return ""
    choices = list(_literals(get_type_hints(kind)[wrong[2]]))
    return _hint(wrong[1], choices) or f" (choose from {', '.join(choices)})"


def _literals(annotation: object) -> Iterator[str]:
    for part in get_args(annotation):
        yield from [part] if isinstance(part, str) else _literals(part)


def _lower_case(value: object) -> object:
    if isinstance(value, list):
        return [_lower_case(item) for item in value]
    return value.strip().lower() if isinstance(value, str) else value


def _checked_lf(place: str, lf: LFSpec, fragments: Mapping[str, str]) -> LFSpec:
    kinds = lf.words or lf.regex, lf.query or lf.learn, lf.grammar, lf.slow, lf.outside
    if sum(map(bool, kinds)) != 1:
        raise TaskError(
            f"{place}: give it words or regex, a query, a grammar, learn, a hypothesis, a model, "
            "or outside = true"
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


def _checked_terms(place: str, terms: _Terms, fragments: Mapping[str, str]) -> _Terms:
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
            raise TaskError(f"{place}: the repeats of {written!r} multiply beyond reason")
        if matches_nothing:
            raise TaskError(f"{place}: {written!r} matches every text, even an empty one")
    return replace(terms, regex=expressions)


def _written_out(expression: str, fragments: Mapping[str, str], place: str) -> str:
    def fragment(match: re.Match[str]) -> str:
        if match[1] not in fragments:
            raise TaskError(f"{place}: unknown fragment {match[0]}{_hint(match[1], fragments)}")
        return f"(?:{fragments[match[1]]})"

    # A long expression may be wrapped: line breaks and their indentation are not part of it.
    written_out = _FRAGMENT.sub(fragment, re.sub(r"\n\s*", "", expression))
    if len(written_out) > _MAX_EXPRESSION_LENGTH:
        raise TaskError(f"{place}: an expression is over {_MAX_EXPRESSION_LENGTH:,} characters")
    return written_out


def _with_criterion(name: str, lf: LFSpec, criteria: Mapping[str, CriterionSpec]) -> LFSpec:
    if not lf.criterion and len(criteria) == 1:
        return replace(lf, criterion=next(iter(criteria)))
    if lf.criterion not in criteria:
        raise TaskError(
            f"lfs.{name}: its criterion must be one of {', '.join(criteria)}"
            + _hint(lf.criterion, criteria)
        )
    return lf


def _hint(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" (did you mean {close[0]}?)" if close else ""
