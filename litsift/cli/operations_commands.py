"""Commands for whoever keeps a collection or a served prefix running."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from litsift.cli.options import (
    EXIT_REJECTED,
    AsJson,
    Directory,
    EitherDirectory,
    EitherPrefix,
    Partitions,
    Prefix,
    SkipExpired,
    chosen_folder,
)
from litsift.defaults import DEFAULT_DIRECTORY, DEFAULT_PARTITIONS, DEFAULT_PREFIX
from litsift.wording import counted

_FAULTS_SHOWN = 20


def doctor(
    directory: EitherDirectory = None, prefix: EitherPrefix = None, as_json: AsJson = False
) -> None:
    """Check the install, a collection or a deployment.

    It changes nothing. Each fault comes with its remedy, and makes the exit status 1.
    """
    from litsift.cli import display
    from litsift.doctor import examine

    found = examine(directory or chosen_folder(None, prefix), prefix)
    if as_json:
        display.print_json({part: [one._asdict() for one in own] for part, own in found.items()})
    for part, findings in () if as_json else found.items():
        display.say(part.capitalize(), "bold", display.OUTPUT)
        for level, text in findings:
            style = {"note": "yellow", "fault": "red"}.get(level, "")
            display.say(f"  {level:5}  {text}", style, display.OUTPUT)
    if any(one.level == "fault" for findings in found.values() for one in findings):
        raise typer.Exit(EXIT_REJECTED)


def verify(directory: EitherDirectory = None, prefix: EitherPrefix = None) -> None:
    """Check the stored sums against a recount.

    The exit status is 1 if they differ.
    """
    from litsift.cli import display

    if folder := chosen_folder(directory, prefix):
        from litsift import upkeep

        faults = upkeep.verify(folder)
    else:
        from litsift import served

        faults = served.verify_prefix(prefix or DEFAULT_PREFIX)
    for line in faults[:_FAULTS_SHOWN] or ["The sums equal a recount."]:
        display.say(line, "", display.OUTPUT)
    if faults:
        raise typer.Exit(EXIT_REJECTED)


def backup(
    target: Annotated[
        Path, typer.Argument(metavar="TARGET", help="A new folder, or a file named NAME.litsift.")
    ],
    directory: Directory = DEFAULT_DIRECTORY,
) -> None:
    """Copy a collection, with its task and PDFs.

    The collection can stay in use meanwhile.
    """
    from litsift.backups import back_up
    from litsift.cli import display

    left_out = back_up(directory, target)
    display.say(f"Backed up {directory} to {target}.")
    if left_out:
        display.say(
            f"No task file names these Python LFs, so they are left out: {', '.join(left_out)}."
        )


def restore(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="What `backup` made.")],
    directory: Directory = DEFAULT_DIRECTORY,
    trust: Annotated[bool, typer.Option("--trust", help="Run its Python LFs.")] = False,
) -> None:
    """Make a new collection from a backup.

    If the backup holds Python code, litsift asks before it runs any.
    """
    from litsift import upkeep
    from litsift.api.collection import Collection
    from litsift.api.own_task import OWN_TASK
    from litsift.cli import display

    files = upkeep.restore(source, directory)
    display.say(f"Restored {source} to {directory}.")
    if prefix := upkeep.served_prefix(directory):
        display.say(f"If Redis has lost {prefix} too, run:  litsift rebuild --dir {directory}")
    elif files:
        display.say(
            f"It has Python, which could do anything that you can: {', '.join(map(str, files))}"
        )
        if trust or (sys.stdin.isatty() and typer.confirm("Run it?", err=True)):
            with Collection(directory, directory / OWN_TASK) as collection:
                collection.add()
        else:
            display.say(
                "It was not run. You can read, decide and export. To run it and add articles, "
                f"name the task once with --task {directory / OWN_TASK}"
            )


def rebuild(
    directory: Directory = DEFAULT_DIRECTORY,
    prefix: Annotated[str | None, typer.Option(help="Needed if the folder is new.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard what Redis holds for the prefix.")
    ] = False,
    partitions: Partitions = DEFAULT_PARTITIONS,
    skip_expired: SkipExpired = False,
) -> None:
    """Make the state in Redis anew from Kafka.

    It first brings the folder up to date from the topics. If it is interrupted, run it again.
    """
    from litsift import served
    from litsift.cli import display

    rebuilt = served.rebuild(
        directory, prefix=prefix, replace=replace, partitions=partitions, skip_expired=skip_expired
    )
    articles = counted(rebuilt["articles"], "article")
    display.say(f"Rebuilt {rebuilt['prefix']} with {articles}. Start its workers.")


def dead_letters(prefix: Prefix = DEFAULT_PREFIX) -> None:
    """Print the records that Kafka's workers rejected.

    These are the dead letters that have not been replayed, as JSON Lines.
    """
    from litsift import served
    from litsift.cli import display

    for letter in served.dead_letters(prefix):
        display.print_json(letter)


def replay(
    corrected: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Corrected lines of `dead-letters`.")
    ] = None,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Send rejected records to the workers again.

    Without a file, it sends every dead letter that the task can now use.
    """
    from litsift import served
    from litsift.cli import display

    sent, rejections = served.replay(corrected, prefix=prefix)
    display.say(f"Sent {counted(sent, 'record')} again.")
    if rejections:
        display.show_rejections(len(rejections), rejections, f"{prefix}.dead-letters")
        raise typer.Exit(EXIT_REJECTED)


def schemas(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write them.")],
) -> None:
    """Write the JSON Schema of each Kafka topic."""
    from litsift.cli import display
    from litsift.schemas import schemas as all_schemas

    folder.mkdir(parents=True, exist_ok=True)
    for topic, schema in all_schemas().items():
        (folder / f"{topic}.json").write_text(json.dumps(schema, indent=2) + "\n")
    display.say(f"Wrote the schemas to {folder}.")


COMMANDS = (doctor, verify, backup, restore, rebuild, dead_letters, replay, schemas)
