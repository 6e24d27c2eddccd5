"""What people see of imports and duplicates."""

from collections.abc import Sequence

from litsift.api.importing import FileRead
from litsift.cli.display import OUTPUT, new_table, printable, say
from litsift.wording import counted
from streams.steps.score import Record

_LISTED = 200
# A wider table of overlap would not fit a terminal.
_SOURCES_COMPARED = 12


def show_files(files: Sequence[FileRead]) -> None:
    """Name the files that were empty, or had been read before."""
    for name, rows, repeats in files:
        if not rows:
            say(f"{name} is empty: it holds no records.", "yellow")
        elif repeats:
            as_what = f", as {repeats}," * (repeats != name)
            say(f"{name} was imported before{as_what} and is counted once.", "yellow")


def show_open_questions(possible: int, to_look_at: int) -> None:
    """Tell what waits for a person after a change of groups."""
    if possible:
        pairs = counted(possible, "pair")
        say(f"Possible duplicates to check: {pairs}. `litsift duplicates` lists them.", "yellow")
    if to_look_at:
        say(
            f"Merges and splits have left {counted(to_look_at, 'article')} without a decision. "
            "`litsift duplicates` lists them.",
            "yellow",
        )


def show_imports(found: Record) -> None:
    """List the imports, and how many articles the sources share."""
    table = new_table("Imports", "", "records", "only here", "searched", "source")
    for one in found["imports"]:
        source = one["source"] + f" ({one['name']})" * (one["name"] != one["source"])
        notes = {
            "undone": one["undone"],
            "interrupted, so run it again": not one["complete"],
            f"{one['rejected']:,} rejected": one["rejected"],
        }
        described = "; ".join([source, *(note for note, holds in notes.items() if holds)])
        counts = f"{one['records']:,}", f"{one['only_here']:,}"
        table.add_row(str(one["number"] or ""), *counts, one["searched"], printable(described))
        if one["strategy"]:
            table.add_row("", "", "", "", printable(one["strategy"][:300]), style="dim")
    OUTPUT.print(table if found["imports"] else "Nothing has been imported.")
    say(
        f"{counted(sum(found['identified'].values()), 'record')} identified: "
        f"{counted(found['articles'], 'article')} and {counted(found['duplicates'], 'duplicate')}.",
        "bold",
        OUTPUT,
    )
    if len(sources := list(found["overlap"])[:_SOURCES_COMPARED]) > 1:
        letters = [chr(ord("A") + at) for at in range(len(sources))]
        title = "Articles that two sources share"
        table = new_table(title, "source", *letters, "in no other", wide=0)
        for letter, source in zip(letters, sources, strict=True):
            counts = (
                *(found["overlap"][source].get(one, 0) for one in sources),
                found["only_in"][source],
            )
            table.add_row(printable(f"{letter}  {source}"), *(f"{one:,}" for one in counts))
        OUTPUT.print("", table)
        _show_rest(len(found["overlap"]) - len(sources))


def show_undo(number: int, before: Record, after: Record | None) -> None:
    """Tell what undoing an import has done. On Kafka, there is no `after` yet."""
    one = next(one for one in before["imports"] if one["number"] == number)
    records = counted(one["records"], "record")
    if after is None:
        say(f"The prefix's workers will take out the {records} of {one['name']}.")
    else:
        gone = counted(before["articles"] - after["articles"], "article")
        say(f"Took out the {records} of {one['name']}, and with them {gone}. Decisions are kept.")


def show_duplicates(
    groups: Sequence[Record],
    possible: Sequence[Record],
    look_again: Sequence[Record],
    *,
    with_groups: bool,
) -> None:
    """List the merged articles or the possible duplicates, and the articles to look at again."""
    listed = groups if with_groups else possible
    title = "Articles with several ids" if with_groups else "Possible duplicates"
    table = new_table(f"{title}: {len(listed):,}", "id", "record")
    for one in listed[:_LISTED]:
        for record in one["records"]:
            table.add_row(printable(record["id"]), printable(record["title"]))
            table.add_row("", printable(_reference(record)), style="dim")
        differ = f"They differ in: {', '.join(one['differ'])}." if one.get("differ") else ""
        table.add_row("", differ + "\n" * bool(differ), style="yellow")
    OUTPUT.print(table if listed else f"{title}: none.")
    _show_rest(len(listed) - _LISTED)
    if possible and not with_groups:
        say("Answer on the review page, or with `litsift duplicates merge` or `split`.", "", OUTPUT)
    if groups and not with_groups:
        say(f"Articles with several ids: {len(groups):,}; --groups lists them.", "", OUTPUT)
    if look_again:
        table = new_table(f"To look at again: {len(look_again):,}", "id", "title and reason")
        for one in look_again[:_LISTED]:
            table.add_row(printable(one["id"]), printable(one["title"]))
            table.add_row("", printable(one["reason"]), style="dim")
        OUTPUT.print("", table)
        _show_rest(len(look_again) - _LISTED)


def _reference(record: Record) -> str:
    issue = f"({record['issue']})" if record["issue"] else ""
    place = ":".join(filter(None, (record["volume"] + issue, record["pages"])))
    parts = *record["authors"][:1], record["journal"], record["date"], place, record["doi"]
    return f"{'; '.join(filter(None, parts))} [{', '.join(record['sources'])}]"


def _show_rest(count: int) -> None:
    if count > 0:
        say(f"and {count:,} more; --json lists all.", "", OUTPUT)
