"""The example as the files that the manual's commands name."""

import numpy as np
import pandas as pd

from tercet import example

_NAMED_VIEWERS = {
    "ana": {"titanic": 2, "fargo": 4, "goodfellas": 5, "the-departed": 4, "heat": 5},
    "bo": {"psycho": 2, "dune": 4, "blade-runner": 5, "arrival": 4, "alien": 5},
}
_LATER_RATINGS = {"ana": {"zodiac": 5, "jaws": 3}, "dee": {"toy-story": 5, "wall-e": 4}}
_NEW_FILMS = [
    ("public-enemies", "Public Enemies", 2009, "Michael Mann", "Crime|Drama"),
    ("ponyo", "Ponyo", 2008, "Hayao Miyazaki", "Animation|Fantasy"),
]
_HOUR = 3600


def example_tables() -> dict[str, pd.DataFrame]:
    """Each file's rows, by its name."""
    films, simulated = example.films(), example.ratings()
    ratings = pd.concat([_rated(_NAMED_VIEWERS, simulated), simulated])
    entities = films.title + " (" + films.year.astype(str) + " film)"
    facts = _facts(films.assign(head=entities))
    held_out = (facts.relation == "genre") & (facts.index % 10 == 0)
    return {
        "ratings.csv": ratings,
        "films.csv": films,
        "people.csv": _people([*ratings.user_id.unique(), "cy"]),
        "new_ratings.csv": _rated(_LATER_RATINGS, ratings),
        "new_films.csv": pd.DataFrame(_NEW_FILMS, columns=films.columns),
        "graph.csv": facts[~held_out],
        "held_out.csv": facts[held_out],
        "links.csv": pd.DataFrame({"item_id": films.item_id, "entity": entities}),
    }


def _rated(stars: dict[str, dict[str, int]], earlier: pd.DataFrame) -> pd.DataFrame:
    """Rows an hour apart, in the order given, after all the `earlier` ones."""
    rows = [(user, *rated) for user, own in stars.items() for rated in own.items()]
    times = earlier.timestamp.max() + _HOUR * np.arange(1, len(rows) + 1)
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rating"]).assign(timestamp=times)


def _people(users: list[str]) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    ages, plans = generator.integers(18, 70, len(users)), ["free", "paid"]
    return pd.DataFrame({"user_id": users, "age": ages, "plan": generator.choice(plans, len(ages))})


def _facts(films: pd.DataFrame) -> pd.DataFrame:
    cells = films.melt("head", ["director", "genre"], "relation", "tail")
    return cells.assign(tail=cells["tail"].str.split("|")).explode("tail", ignore_index=True)
