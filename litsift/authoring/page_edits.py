"""Edits of a collection's task that come from the page, and so may run no code and name no file."""

from hashlib import sha256
from pathlib import Path

from lfs import Task, TaskError, built_in_tasks
from lfs.tasks.loading import spec_of, task_of, task_path
from lfs.tasks.spec import TaskSpec
from litsift.api.collection import Collection
from litsift.api.own_task import OWN_TASK, remembered_task, task_source
from litsift.authoring.editing import try_task
from litsift.formats.writers.export import opened_whole
from streams.errors import BadRequestError
from streams.state.task_version import TaskVersion
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive

_NAME = "the rules"


class TaskEditor:
    """Edits the file that a collection's task is from. A built-in task is edited in a copy."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._directory = archive, archive.path.parent
        with archive.reading():
            prefix, self._version = archive.view.prefix, archive.required_task_version()
        if prefix:
            raise BadRequestError(
                "on Kafka the workers hold the task; edit their file, and restart them"
            )
        if not (source := task_source(archive)):
            raise BadRequestError("this collection's task file is gone; name one with --task")
        self.text = task_path(source).read_text("utf-8-sig")
        self.digest = sha256(self.text.encode()).hexdigest()
        self._path = self._directory / OWN_TASK if source in built_in_tasks() else Path(source)

    def preview(self, text: str) -> Record:
        """Return what `litsift lfs --task` would tell of an edit."""
        return try_task(self._directory, self._task(text))

    def apply(self, text: str) -> None:
        """Write the edited task, and have the collection follow it."""
        task = self._task(text)
        self._path.parent.mkdir(exist_ok=True)
        with opened_whole(self._path) as file:
            file.write(text.encode())
        with Collection(self._directory, task) as collection:
            collection.add()

    def _task(self, text: str) -> Task:
        try:
            before, after = (spec_of(one, self._path, _NAME) for one in (self.text, text))
            if added := _named_outside(after) - _named_outside(before):
                raise BadRequestError(
                    f"Python files and models cannot be added on the page ({min(added)[:100]}); "
                    "put them in the task file itself"
                )
            if after.name != self._version.spec.name:
                raise BadRequestError(f"the task must keep its name, {self._version.spec.name}")
            # This refuses Python that no one here has agreed to run.
            remembered_task(self._archive)
            task = task_of(text, self._path, _NAME)
        except TaskError as error:
            raise BadRequestError(str(error)) from None
        TaskVersion.of(task.spec, self._version)
        return task


def _named_outside(spec: TaskSpec) -> set[str]:
    """Return the files and the models that a task would load."""
    models = (lf.model or "a zero-shot model" for lf in spec.lfs.values() if lf.neural)
    return {*(f"python: {file}" for file in spec.python), *(f"model: {one}" for one in models)}
