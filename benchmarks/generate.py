"""Seeded data of any size, with long-tailed users and items, planted tastes and a graph.

Items lie on two circles, subject and style. A user has a few interests, each a place on one circle.
A like is an item near an interest, another work of a liked item's creator, or any item; among
those, items are drawn by their appeal. Facts follow the circles, with noise.

The folder gets interactions/ and graph/ (Parquet, in parts), and test.parquet with held-out likes.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

LIKES_A_USER, LIKES_AN_ITEM = 20, 100
INTERESTS = 3
ROWS_A_PART = 1_000_000
TESTED_USERS = 20_000


class Circle:
    """Items in a random circular order, to draw from by appeal."""

    def __init__(self, appeal, generator):
        self.items = generator.permutation(len(appeal))
        self.places = np.argsort(self.items)
        self.ends = np.append(0, np.cumsum(appeal[self.items]))

    def draw(self, starts, widths, generator):
        """For each start, an item from the `widths` places that follow it."""
        low, high = self._below(starts), self._below(starts + widths)
        points = (low + generator.random(len(starts)) * (high - low)) % self.ends[-1]
        return self.items[np.searchsorted(self.ends, points, "right") - 1]

    def _below(self, places):
        laps, places = np.divmod(places, len(self.items))
        return laps * self.ends[-1] + self.ends[places]


class World:
    def __init__(self, item_count, generator):
        self.count, self.generator = item_count, generator
        ranks = generator.permutation(item_count)
        self.appeal = (ranks + 20.0) ** -0.95
        self.subject, self.style = Circle(self.appeal, generator), Circle(self.appeal, generator)
        self.creators = self._near(self.subject, 8, 60)
        self.by_creator = np.argsort(self.creators, kind="stable")
        self.first_works = np.append(0, np.cumsum(np.bincount(self.creators)))

    def _near(self, circle, items_each, blur, noise=0.0):
        """For each item, one of some values that lie along the circle, and are unevenly common."""
        generator = self.generator
        shares = generator.lognormal(0, 1, max(2, self.count // items_each))
        places = (circle.places + generator.laplace(0, blur, self.count)) / self.count % 1
        places = np.where(
            generator.random(self.count) < noise, generator.random(self.count), places
        )
        return np.searchsorted(np.cumsum(shares) / shares.sum(), places).clip(max=len(shares) - 1)

    def facts(self):
        """Ten for each item."""
        subject, style, count = self.subject, self.style, self.count
        return [
            ("creator", self.creators),
            ("genre", self._near(subject, count // 24, count / 100, 0.1)),
            ("country", self._near(style, count // 40, count / 30, 0.3)),
            ("year", self._near(style, count // 60, 1, 1.0)),
            *(("cast", self._near(subject, 5, 400, 0.2)) for _ in range(3)),
            *(("tag", self._near(circle, 100, 300, 0.3)) for circle in (subject, style, style)),
        ]

    def likes(self, sizes):
        """Some users' likes in order of time, with repeats: the user and the item of each."""
        generator, count = self.generator, self.count
        users = np.repeat(np.arange(len(sizes)), sizes)
        anywhere = np.zeros(len(sizes) * INTERESTS, int)
        favourites = self.subject.draw(anywhere, count, generator)  # crowds gather round hits
        interests = users * INTERESTS + generator.choice(INTERESTS, len(users), p=[0.55, 0.3, 0.15])
        widths = generator.choice(
            [150, 1500, count // 20, count], len(users), p=[0.45, 0.25, 0.15, 0.15]
        )
        widths = widths.clip(max=count)
        items = np.empty(len(users), np.int32)
        for circle, own in (self.subject, interests % 3 != 1), (self.style, interests % 3 == 1):
            starts = circle.places[favourites[interests[own]]] - widths[own] // 2
            items[own] = circle.draw(starts, widths[own], generator)
        loyal = np.flatnonzero((generator.random(len(users) - 1) < 0.12) & (np.diff(users) == 0))
        first, last = (self.first_works[self.creators[items[loyal]] + n] for n in (0, 1))
        items[loyal + 1] = self.by_creator[generator.integers(first, last)]
        return users, items


def named(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def distinct_likes(world, sizes):
    """Exactly `sizes` different items for each user."""
    users, items = np.empty(0, int), np.empty(0, np.int32)
    missing = sizes
    while missing.any():
        more = world.likes(missing + missing // 2 + (missing > 0))
        users, items = np.append(users, more[0]), np.append(items, more[1])
        firsts = np.sort(np.unique(users << 32 | items, return_index=True)[1])
        firsts = firsts[np.argsort(users[firsts], kind="stable")]
        users, items = users[firsts], items[firsts]
        kept = np.arange(len(users)) - np.searchsorted(users, users) < sizes[users]
        users, items = users[kept], items[kept]
        missing = sizes - np.bincount(users, minlength=len(sizes))
    return users, items


def generate(folder, interactions, seed=0, timed=False):
    """Write that many interactions, of a twentieth as many users and a hundredth as many items."""
    generator = np.random.default_rng(seed)
    world = World(max(200, interactions // LIKES_AN_ITEM), generator)
    activity = generator.lognormal(0, 1.1, interactions // LIKES_A_USER).clip(max=world.count / 100)
    sizes = 1 + generator.multinomial(interactions - len(activity), activity / activity.sum())
    extra = np.zeros_like(sizes)
    tested = generator.permutation(len(sizes))[:TESTED_USERS]
    extra[tested] = (sizes[tested] // 4).clip(1, 10)

    for name in "interactions", "graph":
        (folder / name).mkdir(parents=True, exist_ok=True)
    tests = []
    for part, own in enumerate(
        np.array_split(np.arange(len(sizes)), -(-interactions // ROWS_A_PART))
    ):
        users, items = distinct_likes(world, sizes[own] + extra[own])
        places = np.arange(len(users)) - np.searchsorted(users, users)
        columns = {"user_id": named("u", own[users]), "item_id": named("i", items)}
        if timed:
            joined = generator.integers(1_600_000_000, 1_700_000_000, len(own))
            columns["timestamp"] = joined[users] + 3600 * places
        table, held = pa.table(columns), places >= sizes[own][users]
        pq.write_table(table.filter(~held), folder / "interactions" / f"part-{part:04}.parquet")
        tests.append(table.filter(held))
    pq.write_table(pa.concat_tables(tests), folder / "test.parquet")

    heads = named("i", np.arange(world.count))
    for part, (relation, values) in enumerate(world.facts()):
        columns = {"relation": [relation] * world.count, "tail": named(f"{relation} ", values)}
        pq.write_table(
            pa.table({"head": heads} | columns), folder / "graph" / f"part-{part:04}.parquet"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--interactions", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timed", action="store_true", help="give each row a timestamp")
    generate(**vars(parser.parse_args()))
