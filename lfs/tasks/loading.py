"""Loads task files."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from lfs.errors import TaskError
from lfs.python import LabelingFunction, functions_in
from lfs.tasks.checking import checked_spec, converted, hint, with_criterion
from lfs.tasks.spec import TEXT_VIEWS, LFSpec, TaskSpec

_BUILT_IN = Path(__file__).parent
_MAX_FILE_BYTES = 5_000_000
# tomllib's time and memory grow with the square of a key's parts.
_MAX_KEY_PARTS = 50
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_ENDLESS_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{_MAX_KEY_PARTS}}}", re.MULTILINE)


@dataclass(frozen=True)
class Task:
    """A checked task: fragments are written out, and every LF names its criterion.

    `source` is the built-in name or the path that it was loaded from.
    """

    spec: TaskSpec
    source: str = ""
    functions: Mapping[str, LabelingFunction] = field(default_factory=dict)

    def with_lfs(self, *functions: LabelingFunction) -> Task:
        """Return this task with Python LFs added."""
        lfs = dict(self.spec.lfs)
        for function in functions:
            if not isinstance(function, LabelingFunction):
                raise TaskError(f"{function!r} needs the @labeling_function decorator")
            if function.name in lfs:
                raise TaskError(f"two LFs are named {function.name}")
            settings = {key: getattr(function, key) for key in ("weight", "family", "criterion")}
            lf = converted(settings | {"code": function.code_hash()}, LFSpec, function.name)
            lfs[function.name] = with_criterion(function.name, lf, self.spec.criteria)
        named = {function.name: function for function in functions}
        return Task(replace(self.spec, lfs=lfs), self.source, {**self.functions, **named})

    def with_embeddings(self) -> Task:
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
        names, nearest = ", ".join(built_in_tasks()), hint(str(source), built_in_tasks())
        raise TaskError(f"{source} is neither a task file nor a built-in task ({names}){nearest}")
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise TaskError(f"a task file may hold at most {_MAX_FILE_BYTES:,} bytes")
        spec = checked_spec(_document(path), default_name=path.stem)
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
            f"extends: no built-in task is named {base}{hint(str(base), built_in_tasks())}"
        )
    inherited = _document(_BUILT_IN / f"{base}.toml")
    # A built-in task's thresholds go together, and are set for the default method's probabilities.
    other_method = str(document.get("method", "covariance")).strip().lower() != "covariance"
    if other_method or document.keys() & {"threshold", "target_recall"}:
        inherited = {key: one for key, one in inherited.items() if not key.endswith("threshold")}
    return _laid_over(inherited, document)


def _laid_over(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in base.keys() & own.keys() if type(base[key]) is type(own[key]) is dict)
    return base | own | {key: _laid_over(base[key], own[key]) for key in tables}


def _located(lf: LFSpec, folder: Path) -> LFSpec:
    """Return an LF whose `model` is a full path, if that names a folder beside the task file."""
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
