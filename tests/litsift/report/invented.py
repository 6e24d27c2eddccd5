"""An invented collection with a known answer for every section."""

import numpy as np

MARKUP = '=<img src=x onerror="document.title=1"></svg></table>$\\bad$\x01&'
THEMES = (
    ("cough", "wheeze", "spirometry", "bronchi", "sputum"),
    ("memory", "recall", "attention", "cortex", "neurons"),
    ("smell", "taste", "odour", "nose", "sniffing"),
)
DISORDERS = ("Dyspnea", "Cough", "Memory Disorders", "Brain Diseases")
TREE = """Respiratory Tract Diseases;C08
Respiration Disorders;C08.618
Cough;C08.618.248
Dyspnea;C08.618.326
Nervous System Diseases;C10
Brain Diseases;C10.228
Memory Disorders;C10.597
Exercise;G11.427
"""
TASK = """
name = "<b>invented</b>"
prevalence = 0.4
[comparisons]
"the <i>name</i>" = '"long covid"'
[lfs.mention]
grammar = "longcovid"
[lfs.lasting]
words = ["lasting"]
[lfs.ward]
words = ["ward"]
vote = "irrelevant"
"""
RELEVANT, ARTICLES = 240, 600
NAMES = (
    "Long COVID",
    "long-covid",
    "Long COVID syndrome",
    "Post-COVID-19 condition",
    "Nothing",
    "Nothing",
)


def articles():
    """The first are relevant, and take their names, themes and months in turn."""
    random = np.random.default_rng(0)
    fillers = [f"{one}{other}word" for one in "bcdfghjk" for other in "aeiou"]
    made = []
    for number in range(ARTICLES):
        relevant = number < RELEVANT
        words = [
            *random.choice(fillers, 8),
            *["lasting" if relevant else "ward"] * (number % 7 > 1),
        ]
        if relevant:
            words += [word for word in THEMES[number // 6 % 3] if random.random() < 0.85]
        planted = [
            one
            for one in (*DISORDERS, "Exercise", MARKUP)
            if random.random() < (0.5 if relevant else 0.05)
        ]
        made.append(
            {
                "id": f"a{number}",
                "title": f"{NAMES[number % 6] if relevant else 'Nothing'}: {number} {MARKUP}",
                "abstract": ", ".join(words),
                "date": f"2021-{1 + number % 4:02}-15" if number else "",
                # Only a fifth of the others are indexed, which must not make "Humans" enriched.
                "mesh": ["*Humans/blood", *planted] if relevant or number % 5 == 0 else [],
                "entities": [
                    {"type": "Disease", "id": f"X:{one[:3]}", "text": one}
                    for one in ("Fever", *planted[:2])
                ],
                "topics": ["Treatment", "Diagnosis" if relevant else "Prevention"],
                "label": int(relevant),
            }
        )
    return made
