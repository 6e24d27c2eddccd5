"""Invented records, laid out as vendors and tools write them."""

import json

from tests.litsift.formats.samples import table

BIBTEX = r"""Exported for a test
@string{inv = "J Invented"}
@comment{nothing}
@InProceedings{O'Ash, Jr2021,
  Title = {{Tea in {HIV}: 50% \& more of {\textless}i{\textgreater}$\beta${\textless}/i{\textgreater}}},
  author = {S{\o}ren M\"{u}ller and
            {Ash and Oak Group} and others},
  booktitle = inv # " Res", year = 2021, month = mar, volume = {6}, number = "3",
  pages = {11--19}, doi = {10.5555/a\_b}, keywords = {tea, sleep}, keywords = {dusk},
  abstract = {It cost $5 or $6 for ~40 men {[}1]; write to a@b.example.},
  file = {Full Text:C\:\\files\\a.pdf:application/pdf}, note = {PMID: 99000001}, rating = {5}
}
@article{, title = {No key}} @article{same, title = {On one line}}
"""  # noqa: E501


ABSTRACTS = """1. J Inv. 2021 Apr 3;6(3):11-19. doi: 10.5555/invented.1. Epub 2021
Mar 1.

[Tea and long-
term sleep].

[Article in German]

Ash C(1)(2), de Oak JH(#)(2); Tea Study Group.

Author information:
(1)An invented place.

Retraction in
    J Inv. 2022;7:1.

AIM: To count cups in
2019. Two were enough.

2. A numbered point.

Copyright © 2021 Invented Press.

DOI: 10.5555/invented.1
PMCID: PMC9900001
PMID: 99000001 [Indexed for MEDLINE]

Conflict of interest statement: None.


2. J Inv. 2022;7:5.

A letter.

[No authors listed]

PMID: 99000002
"""
SUMMARIES = """1: Ash C, de Oak JH; Tea Study Group. Tea in the U.S. after COVID-
19: does it help? J Inv (Lond). 2021 Apr 3;6(3):11-19. doi: 10.5555/invented-
1. Erratum in: J Inv. 2022;7:1. PMID: 99000001; PMCID: PMC9900001.

2: A letter. J Inv. 2022;7:5. PMID:
99000002.

3: Ash C. A chapter. 2020 Jul 10. In: Invented Book [Internet]. Inv: Press; 2021
Jan–. PMID: 99000003.
"""


def row(header, cells):
    return table([header.split(","), cells.split("|")])


WORK = {"title": "Tea", "volume": "6", "issue": "3"}
CITATIONS = {
    "Google Scholar": row(
        "Authors,Title,Publication,Volume,Number,Pages,Year",
        "Ash, C; Oak, J; |Tea|J Inv|6|3|11-19|2021",
    ),
    "Publish or Perish": row(
        "Cites,Authors,Title,Year,Source,GSRank,Volume,Issue,StartPage,EndPage",
        "0|C Ash, J Oak|Tea|2021|J Inv|1|6|3|11|19",
    ),
    "EBSCO": row(
        "shortDBName,an,title,publicationDate,contributors,source,volume,issue,pageStart,pageEnd",
        "aph|1|Tea|20210403|Ash, C ; Oak, J|J Inv|6|3|11|19",
    ),
    "CENTRAL": row(
        "CENTRAL ID,Author(s),Title,Source,Year,Volume,Issue,Pages",
        "CN-1|Ash, C; Oak, J|Tea|J Inv|2021|6|3|11‐19",
    ),
    "Lens": row(
        "Lens ID,Title,Publication Year,Source Title,Author/s,Volume,Issue Number,"
        "Start Page,End Page",
        "0|Tea|2021|J Inv|Cy Ash; Jo Oak|6|3|11|19",
    ),
    **{
        source: row("Title,Authors,Source", f"Tea|Ash C, Oak J|{source}")
        for source in (
            "J Inv (2021) 6:3 (11-19). Date of Publication: 2021",
            "J Inv. 2021 Apr;6(3):11-19. doi: 10.5555/1.",
            "J Inv. 6(3):11-19, 2021 Apr.",
            "J Inv. 6(3) (pp 11-19), 2021. Date of Publication: 2021.",
            "J Inv. Vol.6,(3), 2021, pp. 11-19.",
            "J Inv. Apr2021, Vol. 6 Issue 3, p11-19. 9p.",
        )
    },
    "RefWorks": "RT Journal Article\nA1 Ash,C\nA1 Oak,J\nT1 Tea\nJF J Inv\nYR 2021\nVO 6\nIS 3\n"
    "SP 11\nOP 19\n",
    "RefWorks XML": "<refworks><reference><a1>Ash,C</a1><a1>Oak,J</a1><t1>Tea</t1><jf>J Inv</jf>"
    "<yr>2021</yr><vo>6</vo><is>3</is><sp>11</sp><op>19</op></reference></refworks>",
    "Cochrane": "Record #1 of 1\nID: CN-1\nAU: Ash C\nAU: Oak J\nTI: Tea\nSO: J Inv\nYR: 2021\n"
    "VL: 6\nNO: 3\nPG: 11‐19\n",
    "EBSCO XML": "<records><rec><header><controlInfo><jinfo><jtl>J Inv</jtl></jinfo>"
    '<pubinfo><dt year="2021"/>'
    "<vid>6</vid><iid>3</iid></pubinfo><artinfo><pages>11-19</pages><tig><atl>Tea</atl></tig>"
    "<aug><au>Ash, C</au><au>Oak, J</au></aug></artinfo></controlInfo></header></rec></records>",
    "CSL": json.dumps(
        [
            WORK
            | {"id": 1, "type": "article-journal", "container-title": "J Inv", "page": "11–19"}
            | {"issued": {"raw": "2021"}, "author": [{"family": "Ash"}, {"literal": "Oak Group"}]}
        ]
    ),
    "Lens JSON": json.dumps(
        WORK
        | {"lens_id": "0", "source": {"title": "J Inv"}, "year_published": 2021}
        | {"start_page": "11", "end_page": "19", "authors": [{"last_name": "Ash"}] * 2}
    ),
}
