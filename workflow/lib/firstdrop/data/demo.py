"""A seeded encyclopedia of fictional people, places and works.

Names are drawn from few parts, so that many entries look alike, as they do in real text.
"""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

# fmt: off
GIVEN = ["Alda", "Bram", "Corin", "Delia", "Edric", "Fenna", "Garth", "Hilde", "Ivo", "Jora", "Kester", "Lena",
         "Marek", "Nadia", "Osric", "Petra", "Rollo", "Sabine", "Tomas", "Una", "Viggo", "Wanda", "Yorick", "Zelda"]
STEMS = ["Ash", "Bram", "Cald", "Dun", "Elm", "Farn", "Gald", "Har", "Kel", "Lind", "Mor", "Nor", "Orm", "Pell",
         "Quar", "Ros", "Sel", "Thorn", "Ulm", "Var", "Wend", "Yar"]
FAMILY_ENDINGS = ["ovic", "sen", "ard"]
TOWN_ENDINGS = ["haven", "wick", "mere", "stead", "moor"]
TOWN_KINDS = ["Port", "Upper", "Lower", "East", "West", "Old", "New", "Fort"]
RIVER_ENDINGS = ["ala", "ette", "ira"]
ADJECTIVES = ["Silent", "Copper", "Last", "Hollow", "Winter", "Burning", "Distant", "Glass", "Crooked", "Pale",
              "Hidden", "Salt", "Iron", "Sleeping", "Ninth", "Painted", "Broken", "Amber", "Restless", "Narrow"]
NOUNS = ["Lantern", "Orchard", "Harbour", "Bell", "Mirror", "Ferry", "Tower", "Garden", "Compass", "Letter", "Crown",
         "Meadow", "Bridge", "Island", "Clock", "Staircase", "Forest", "Anchor", "Window", "Road", "Well", "Mask"]
TRADES = ["botanist", "architect", "surgeon", "astronomer", "sculptor", "judge", "chemist", "cartographer",
          "violinist", "engineer", "historian", "diplomat", "geologist", "printer", "photographer"]
GOODS = ["wool", "timber", "cider", "slate", "herring", "lace", "barley", "pottery", "cheese", "rope", "honey", "paper"]
FORMS = ["novel", "play", "opera", "poem"]

# Each kind of entry has a few sentences, each with several wordings.
WORDINGS = {
    "person": [
        ["{name} was a {trade} who was born in {town} in {year}.",
         "Born in {town} in {year}, {name} became well known as a {trade}.",
         "{name}, a native of {town}, was born in {year} and worked as a {trade}.",
         "The {trade} {name} was born in {year} to a family of traders in {town}."],
        ["{family} studied under {teacher} for {count} years.", "An early teacher was {teacher}.",
         "After {count} years as a pupil of {teacher}, {family} set up alone.",
         "{teacher} taught {family}, and the two stayed friends."],
        ["{family} died in {later}.", "Poor health ended that career in {later}.", "A memoir appeared in {later}.", ""],
    ],
    "place": [
        ["{name} is a town on the river {river}, founded in {year} by {founder}.",
         "Founded by {founder} in {year}, {name} stands beside the river {river}.",
         "The town of {name} lies where the river {river} bends; {founder} founded it in {year}.",
         "{founder} founded {name} in {year}, at a ford on the river {river}."],
        ["Its main export is {good}.", "The market there is known for {good}.",
         "Most of its wealth came from exporting {good}.", "Barges carry its {good} to {town}."],
        ["A flood closed the mill in {later}.", "The railway arrived in {later}.", "It has {count} churches.", ""],
    ],
    "work": [
        ["{name} is a {form} written by {author} and published in {year}.",
         "{author} wrote the {form} {name}, which was published in {year}.",
         "Published in {year}, {name} is the best known {form} by {author}.",
         "The {form} {name} ({year}) was written by {author}."],
        ["It is set in {town} and follows a young {trade}.", "The story, set in {town}, concerns a retired {trade}.",
         "Its hero is a {trade} who returns to {town}, where it is set.", "{town} is the setting, and a {trade} the narrator."],
        ["It was revised in {later}.", "Critics ignored it until {later}.", "It has {count} parts.", ""],
    ],
}
QUESTIONS = {
    "person": {"town": "In which town was {name} born?", "year": "In what year was {name} born?",
               "teacher": "Who was the teacher of {name}?"},
    "place": {"river": "On which river does {name} stand?", "founder": "Who founded {name}?",
              "year": "In what year was {name} founded?"},
    "work": {"author": "Who wrote {name}?", "year": "In what year was {name} published?",
             "town": "In which town is {name} set?"},
}
# fmt: on


@dataclass(frozen=True)
class Entry:
    kind: str
    facts: dict[str, str]
    text: str


def _entries(chance: random.Random) -> Iterator[Entry]:
    families = [stem + ending for stem, ending in product(STEMS, FAMILY_ENDINGS)]
    towns = [stem + ending for stem, ending in product(STEMS, TOWN_ENDINGS)]
    names = {
        "person": [f"{given} {family}" for given, family in product(GIVEN, families)],
        "place": [f"{kind} {town}" for kind, town in product(TOWN_KINDS, towns)],
        "work": [f"The {adjective} {noun}" for adjective, noun in product(ADJECTIVES, NOUNS)],
    }
    for kind, group in names.items():
        for name in group:
            year = chance.randrange(1620, 1920)
            facts = {
                "name": name,
                "family": name.split()[-1],
                "year": str(year),
                "later": str(year + chance.randrange(35, 80)),
                "count": str(chance.randrange(3, 12)),
                "town": chance.choice(towns),
                "river": chance.choice(STEMS) + chance.choice(RIVER_ENDINGS),
                "trade": chance.choice(TRADES),
                "good": chance.choice(GOODS),
                "form": chance.choice(FORMS),
                **{
                    role: chance.choice(names["person"])
                    for role in ("teacher", "founder", "author")
                },
            }
            text = " ".join(chance.choice(wordings) for wordings in WORDINGS[kind]).format(**facts)
            for vowel in "aeio":
                text = text.replace(f" a {vowel}", f" an {vowel}")
            yield Entry(kind, facts, text.strip())


def write_demo(seed: int, questions_file: Path, corpus_file: Path) -> None:
    chance = random.Random(seed)
    with questions_file.open("w") as questions, corpus_file.open("w") as corpus:
        for number, entry in enumerate(_entries(chance)):
            passage = {"title": entry.facts["name"], "text": entry.text}
            print(json.dumps({"id": f"{entry.kind}-{number}", **passage}), file=corpus)
            fact, wording = chance.choice(list(QUESTIONS[entry.kind].items()))
            question = {
                "id": f"demo-{number}",
                "question": wording.format(**entry.facts),
                "answers": [entry.facts[fact]],
                "gold": [passage],
            }
            print(json.dumps(question), file=questions)
