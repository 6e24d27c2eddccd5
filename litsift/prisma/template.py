"""The flow as the table that the PRISMA2020 R package and its web app read.

The package finds a row by its `data` or `box` name, prints `boxtext`, and counts `n`.
"""

import csv
import io
import re
from collections.abc import Mapping

from litsift.formats.own_table import guarded
from litsift.prisma.sources import Kind, kind_of
from streams.steps.score import Record

_HEADER = ("data", "node", "box", "description", "boxtext", "tooltips", "url", "n")
# A row without a node shares the box of the row above it.
_ROWS = """\
NA|4|prevstud|Previous studies
previous_studies|5|box1|Studies included in previous version of review
previous_reports||box1|Reports of studies included in previous version of review
NA|6|newstud|Identification of new studies via databases and registers
database_results|7|box2|Databases
database_specific_results||box2|Specific databases
register_results||box2|Registers
register_specific_results||box2|Specific registers
NA|16|othstud|Identification of new studies via other methods
website_results|17|box11|Websites
organisation_results||box11|Organisations
citations_results||box11|Citation searching
duplicates|8|box3|Duplicate records
excluded_automatic||box3|Records marked as ineligible by automation tools
excluded_other||box3|Records removed for other reasons
records_screened|9|box4|Records screened
records_excluded|10|box5|Records excluded
dbr_sought_reports|11|box6|Reports sought for retrieval
dbr_notretrieved_reports|12|box7|Reports not retrieved
other_sought_reports|18|box12|Reports sought for retrieval
other_notretrieved_reports|19|box13|Reports not retrieved
dbr_assessed|13|box8|Reports assessed for eligibility
dbr_excluded|14|box9|Reports excluded
other_assessed|20|box14|Reports assessed for eligibility
other_excluded|21|box15|Reports excluded
new_studies|15|box10|New studies included in review
new_reports||box10|Reports of new included studies
total_studies|22|box16|Total studies included in review
total_reports||box16|Reports of total included studies
identification|1|identification|Identification
screening|2|screening|Screening
included|3|included|Included
total_studies_ma|23|box17|Total studies included in meta-analysis
total_reports_ma||box17|Reports of total included studies in meta-analysis"""


def template_csv(flow: Record) -> bytes:
    """Return the table for a flow. What the flow does not have is NA, which the package omits."""
    values, text = _values(flow), io.StringIO()
    (writer := csv.writer(text)).writerow(_HEADER)
    rows = _ROWS if flow["round"] > 1 else _ROWS.replace("new ", "").replace("New s", "S")
    for data, node, box, words in (row.split("|") for row in rows.splitlines()):
        linked = (f"node{node}", words, f"{box}.html") if node else ("NA",) * 3
        writer.writerow((data, linked[0], box, words, words, *linked[1:], values.get(data, "NA")))
    return text.getvalue().encode()


def _values(flow: Record) -> dict[str, object]:
    main = flow.get("databases", flow)
    by_kind = {
        kind: {name: n for name, n in flow["identified"].items() if kind_of(name) == kind}
        for kind in Kind
    }
    values: dict[str, object] = {
        "database_results": sum(by_kind[Kind.DATABASE].values()),
        "database_specific_results": _listed(by_kind[Kind.DATABASE]),
        "register_results": sum(by_kind[Kind.REGISTER].values()),
        "register_specific_results": _listed(by_kind[Kind.REGISTER]),
        "website_results": sum(by_kind[Kind.WEBSITE].values()),
        "organisation_results": sum(by_kind[Kind.ORGANISATION].values()),
        "citations_results": sum(by_kind[Kind.CITATION].values()),
        "duplicates": main["duplicates"],
        "excluded_automatic": main["excluded_by_automation"],
        "excluded_other": main["excluded_in_bulk"],
        "records_screened": main["screened"],
        "records_excluded": main["excluded"],
        "new_studies": flow["included_studies"],
        "new_reports": flow["included_reports"],
        **{key: n for key, n in flow.items() if key.startswith(("previous_", "total_"))},
    }
    for name, counts in (("dbr", main), ("other", flow.get("other_methods"))):
        if counts:
            values |= {
                f"{name}_sought_reports": counts["sought"],
                f"{name}_notretrieved_reports": counts["not_retrieved"],
                f"{name}_assessed": counts["assessed"],
                f"{name}_excluded": _listed(counts["excluded_reports"]),
            }
    return values


def _listed(counts: Mapping[str, int]) -> str:
    """The package splits at commas and semicolons, and puts names into a Graphviz program."""
    names = (" ".join(re.sub(r"""[,;'"\\<>]""", " ", name).split()) for name in counts)
    return guarded("; ".join(map("{}, {}".format, names, counts.values(), strict=True))) or "0"
