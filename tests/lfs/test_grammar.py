"""The sentences here are invented."""

import pytest

from lfs import Article, Section, Voter, find_mentions, load_task


def mentions(text):
    return [mention.text for mention in find_mentions(text)]


def column(path, index):
    return [line.split("\t")[index] for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    "name",
    [
        "Long COVID",
        "long-COVID-19",
        "LONG\u00a0COVID",
        "long\u2010haul COVID\u201119",
        "long\nCovid",
        "postCOVID syndrome",
        "Post COVID-19 condition",
        "post-COVID-19 neurological syndrome",
        "post-acute sequelae of SARS-CoV-2 infection",
        "postacute sequelae of severe acute respiratory syndrome coronavirus 2",
        "post-acute coronavirus disease 2019 (COVID-19) syndrome",
        "ongoing symptomatic COVID-19",
        "long- or post-COVID syndrome",
        "COVID-19 long-haulers",
        "COVID-19 pulmonary sequelae",
        "long-term outcomes of COVID-19",
        "long-term physical, mental and cognitive effects of SARS-CoV-2",
        "persistent symptoms after mild COVID-19",
        "persistent COVID-19 symptoms",
    ],
)
def test_finds_the_whole_name_where_it_stands(name):
    text = f"Naïve ﬁrst views\u2014of {name} were wrong."
    (mention,) = find_mentions(text)
    assert mention.text == name == text[mention.start : mention.end]


@pytest.mark.parametrize(
    "text",
    [
        "We asked how long COVID-19 survives on surfaces.",
        "How long COVID-19 (SARS-CoV-2) stays in the air",
        "Jobs in the post-COVID economy",
        "Pancreatic adenosquamous carcinoma (PASC) is rare, and PASC is deadly.",
        "Surgery for pancreatic adenosquamous carcinoma (PASC) during COVID-19",
        "PASC tumours respond poorly",
        "A year-long COVID-19 survey",
        "After a long COVID-19 lockdown",
        "The long-term effects of the COVID-19 pandemic on schools",
        "Long-term effects of COVID-19 vaccination",
        "Persistent COVID-19 hot spots",
        "Long-term COVID-19 planning",
        "Sequelae of SARS-CoV infection in 2003",
        "MERS coronavirus sequelae",
        "Acute sequelae of COVID-19",
        "The wait was long. COVID-19 was the cause.",
        "Nurses who belong COVID-19 teams",
        "",
    ],
)
def test_finds_nothing_in_look_alikes(text):
    assert mentions(text) == []


def test_finds_every_mention_in_order():
    text = "Long COVID (PASC), or post-COVID syndrome; and how long COVID affects work."
    assert mentions(text) == ["Long COVID", "PASC", "post-COVID syndrome", "long COVID"]


def test_finds_every_name_of_the_papers_table(data):
    names = column(data / "terms/longcovid_names_leaman_supp_table1.tsv", 1)[1:]
    assert len(names) == 30
    assert [mentions(name) for name in names] == [[name] for name in names]


@pytest.mark.parametrize(
    "template",
    [
        "long {}",
        "long-haul {}",
        "long hauler {}",
        "chronic {} syndrome",
        "post-acute {} syndrome",
        "post-{} syndrome",
        "post {} condition",
        "post-acute sequelae of {}",
        "sequelae of {}",
        "{} sequelae",
        "long-term outcomes of {}",
    ],
)
def test_knows_every_spelling_of_covid(data, template):
    spellings = column(data / "terms/CovidTermVar_GRAM_COVID19.tsv", 2)
    spellings += column(data / "terms/CovidTermVar_GRAM_SARSCoV2.tsv", 2)
    assert [one for one in spellings if not mentions(template.format(one))] == []
    assert [one for one in spellings if mentions(one)] == []


def test_one_lf_reads_title_and_abstract_and_one_the_full_text():
    voter = Voter(load_task("longcovid"))
    columns = [voter.names.index(name) for name in ("mention", "mention_full_text")]
    articles = [
        Article("1", "PASC in children", "A COVID-19 cohort."),
        Article("2", "A cohort", sections=(Section("discussion", "Some had long COVID."),)),
        Article("3", "Long", "COVID", sections=(Section("a", "long"), Section("b", "COVID"))),
    ]
    assert str(voter.vote(articles)[:, columns].tolist()) == "[[1.0, nan], [0.5, 1.0], [0.5, 0.5]]"
