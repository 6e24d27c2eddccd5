"""What people see of settings, PDFs, studies, rounds and the flow."""

from collections.abc import Sequence

from litsift.cli.display import OUTPUT, say
from litsift.prisma import diagram
from litsift.wording import counted
from litsift.workflow.full_texts import Attached
from streams.steps.score import Record


def show_settings(settings: Record) -> None:
    """Show the review's settings."""
    for stage, key in (("abstract", "double_abstract"), ("full text", "double_full_text")):
        _print(f"Each {stage} goes to {'two reviewers' if settings[key] else 'one reviewer'}.")
    _print("Reasons to exclude a full text:", "bold")
    for number, reason in enumerate(settings["reasons"], 1):
        _print(f"  {number}. {reason}")
    if known := settings["known"]:
        _print(f"Known to be relevant: {'; '.join(known)}")


def show_attached(done: Sequence[Attached]) -> None:
    """Tell which article each PDF went to, and why any did not."""
    for one in done:
        if one.problem:
            say(f"{one.file} was not attached: {one.problem}.", "red")
        else:
            scan = " It has no text to search, as in a scan." * (not one.has_text)
            say(f'{one.file} is attached to {one.id}, "{one.title[:70]}".{scan}')
    attached = sum(not one.problem for one in done)
    say(f"Attached {attached:,} of {counted(len(done), 'PDF')}.", "bold")
    if attached < len(done):
        say("To name a PDF's article yourself, or to replace its PDF:  litsift attach FILE --to ID")


def show_flow(flow: Record) -> None:
    """Show the diagram's boxes in the order of the flow, and what is unfinished."""

    def place(box: diagram.Box) -> tuple[bool, int, int]:
        side = max(box.column - 1, -1) // 2
        return box.row >= diagram.INCLUDED, side, box.row

    for box in sorted(diagram.boxes_of(flow), key=place):
        is_aside = box.column in (diagram.ASIDE, diagram.OTHER_ASIDE)
        for line in box.lines:
            _print(
                f"{'  ' * (2 * is_aside + line.indent)}{line}",
                "bold" * (box.row == diagram.HEADING),
            )
    for note in flow["notes"]:
        say(note, "yellow")


def show_studies(found: Record) -> None:
    """Show the linked reports, and the suggestions."""
    for study in found["studies"]:
        _print(f"One study in {counted(len(study['reports']), 'report')}:", "bold")
        _show_titles(study["reports"])
    for pair in found["suggested"]:
        _print(f"Perhaps one study. {pair['grounds']}:", "bold")
        _show_titles(pair["reports"])
    if found["suggested"]:
        say("Answer with:  litsift studies link ID ID  or  litsift studies different ID ID")
    elif not found["studies"]:
        _print("No reports are linked, and there is no link to suggest.")


def show_round(status: Record) -> None:
    """Show what is new, how much of it to read, and what was retracted."""
    since = f" since {status['closed'][-1][:10]}" if status["closed"] else ""
    articles = counted(status["articles"], "new article" if since else "article")
    _print(f"Round {status['round']}: {articles}{since}, {status['unread']:,} unread.", "bold")
    if status["stopped"]:
        _print(f"Screening stopped on {status['stopped'][:10]}.")
    if status["expected_reading"]:
        _print(f"Expect to read about {status['expected_reading']:,} more, the likeliest first.")
    elif status["may_stop"] and status["unread"]:
        _print("The stopping test has passed, so the unread need no reading.")
    for key, heading in (
        ("likeliest", "The likeliest:"),
        ("retracted", "Retracted, and not excluded:"),
    ):
        if status[key]:
            _print(heading, "bold")
            _show_titles(status[key])


def _show_titles(articles: Sequence[Record]) -> None:
    for one in articles:
        _print(f"  {one['id']}  {one['title'][:100]}")


def _print(text: str, style: str = "") -> None:
    say(text, style, OUTPUT)
