"""The base of every model: it turns ids into numbers, and scores into lists."""

import inspect
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from tercet import storage
from tercet.arrays import Bools, Floats, Ints
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.data.ids import id_list
from tercet.data.lookup import item_numbers
from tercet.data.updating.news import News, updated
from tercet.errors import TercetError
from tercet.explain.explanation import Explanation
from tercet.locking import locked
from tercet.models.base import asking
from tercet.models.base.registry import model_class
from tercet.progress import log
from tercet.ranking import answers
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores, dense
from tercet.ranking.ranker import Lists
from tercet.ranking.routing import Routing
from tercet.ranking.shortcuts import Shortcut, search_factors, through_factors
from tercet.settings import Settings
from tercet.threads import blas_threads

if TYPE_CHECKING:
    import pandas as pd

    from tercet.cluster.connection import Cluster

_OF_THIS_MACHINE = {"threads", "device"}
_updating = threading.RLock()


class Model(ABC):
    """A recommender. Settings are keyword arguments, among them `seed` and `threads`.

    A subclass names itself, annotates `settings` with its own class, and writes `learn`,
    `score_queries` and `score_similar`. Attributes that end in an underscore are saved.
    """

    name: ClassVar[str]
    runs_on_cuda: ClassVar[bool] = False
    settings: Settings
    update_notes: tuple[str, ...] = ()
    """What the latest update did, for a person to read."""

    def __init__(self, **settings: Any) -> None:
        self.settings = self.settings_class().checked(settings)
        if self.settings.device == "cuda" and not self.runs_on_cuda:
            raise TercetError(f"{self.name} runs on the CPU only. Leave out --device cuda.")
        self._data: Dataset | None = None

    @classmethod
    def settings_class(cls) -> type[Settings]:
        annotations = map(inspect.get_annotations, cls.__mro__)
        return next(found["settings"] for found in annotations if "settings" in found)

    @abstractmethod
    def learn(self, data: Dataset) -> None:
        """Set the attributes that scoring needs."""

    @abstractmethod
    def score_queries(self, queries: Queries) -> Scores:
        """Score every item for a block of queries. Several threads may call this at once."""

    @abstractmethod
    def score_similar(self, items: Ints) -> Scores:
        """Score every item's likeness to each of `items`."""

    def learn_on(self, cluster: "Cluster", data: Dataset) -> None:
        """`learn` on a cluster, which only a model that trains by partitions has a use for."""
        log.warning(
            "%s cannot train by partitions as transe can, so it trains on this machine and leaves "
            "the cluster idle. Its lists can still be made there.", self.name,
        )  # fmt: skip
        self.learn(data)

    def can_score(self, queries: Queries) -> Bools:
        """Which queries the model can answer. The others get a fallback."""
        return queries.histories.likes.sizes > 0

    def score_pairs(self, queries: Queries, rows: Ints, items: Ints) -> Floats:
        """The score of each item for the query in the row beside it. Rows ascend."""
        return dense(self.score_queries(queries))[rows, items]

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]] | None:
        """For one query, terms that add up to each item's score. None if the score is no sum."""
        return None

    def shortcut(self, users: Ints, k: int, allowed: Bools) -> Shortcut | None:
        """What lets `search` make these users' lists, if that is quicker than scoring all items."""
        return through_factors(self, users, k, allowed)

    def search(self, queries: Queries, k: int, allowed: Bools, shortcut: Shortcut) -> Lists:
        return search_factors(self, queries, k, allowed, shortcut)

    def predict_ratings(self, users: Ints, items: Ints) -> Floats:
        """The rating of each pair, where -1 is an unknown user or item."""
        raise TercetError(
            f"{self.name} ranks items and predicts no ratings. Fit svd, user-knn or item-knn."
        )

    def adapt(self, data: Dataset, change: Change) -> None:
        """Bring the saved attributes from `change.before` up to `data`, by default with a refit.

        Replace arrays and never write into them: the model before the update still uses them.
        """
        self.learn(data)

    def adapted(self, data: Dataset, change: Change) -> Self:
        """A model for the updated dataset. This one stays as it is."""
        model = self.carried_to(data)
        with blas_threads(self.settings.threads):
            model.adapt(data, change)
        return model

    def carried_to(self, data: Dataset) -> Self:
        """A model that answers for `data` with what this one has learned."""
        model = self._successor(data)
        vars(model).update(self._state())
        return model

    def _successor(self, data: Dataset) -> Self:
        model = type(self).__new__(type(self))
        model.settings, model._data = self.settings, data
        return model

    def _state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    @property
    def variant(self) -> str:
        """What results call this model."""
        return self.name

    def summary(self) -> list[str]:
        """What the fit did, for a person to read."""
        return [f"Model: {self.variant}."]

    @property
    def data(self) -> Dataset:
        """The ids, histories and graph that the model was fitted on."""
        if self._data is None:
            raise TercetError(f"This {self.name} model is not fitted. Call fit first.")
        return self._data

    def fit(self, data: Any, *, cluster: "Cluster | None" = None) -> Self:
        """Learn from a `Dataset`, or from a bare table of interactions.

        With `cluster`, a Dask client, an address or "local", translational models train there.
        """
        # Another object learns, so that a failed fit leaves this one as it was.
        fitted = self._successor(data if isinstance(data, Dataset) else Dataset(data))
        with blas_threads(self.settings.threads):
            fitted.learn(fitted.data) if cluster is None else fitted.learn_on(cluster, fitted.data)
        self.__dict__ = fitted.__dict__
        return self

    def update(self, interactions: Any = None, **news: Any) -> Self:
        """Take in only what is new, in place. A failed update changes nothing.

        `items`, `users`, `graph`, `links` and `columns` are as for `Dataset`. `forget` takes users,
        `block` and `unblock` take items, and `half_life` takes days or text such as "12h".
        """
        with _updating:
            self.__dict__ = self.updated(interactions, **news).__dict__
        return self

    def updated(self, interactions: Any = None, **news: Any) -> Self:
        """Like `update`, but as another model, so that this one can go on answering meanwhile."""
        data, change = updated(self.data, News(interactions, **news))
        model = self.carried_to(data) if change.is_empty else self.adapted(data, change)
        model.update_notes = change.notes
        return model

    def recommend(self, users: Any = None, k: int = 10, **options: Any) -> "pd.DataFrame":
        """The best `k` unseen items for each of `users`, for a visitor, or for everyone.

        `history` lists liked items, oldest first: a visitor's, or a user's since the fit. `likes`
        states tastes, such as {"director": "Michael Mann"}, and `attributes` describes a new user.
        `candidates`, `exclude` and `where` limit what is listed. `explain=True` adds reasons.
        On a large catalogue an index finds 99% of the lists; `exact=True` scores every item.
        `cluster`, a Dask client, a scheduler's address or "local", shares out blocks of users.
        """
        return answers.to_frame(list(self.recommend_tables(users, k, **options)))

    def recommend_tables(
        self, users: Any = None, k: int = 10, *, cluster: Any = None, **options: Any
    ) -> Generator[pa.Table, None, None]:
        """`recommend` as a stream of Arrow tables, in bounded memory."""
        return asking.list_tables(self, users, k, asking.Question(**options), cluster)

    def answer(self, user: Any = None, k: int = 10, **options: Any) -> dict[str, Any]:
        """`recommend` for one user or visitor, as plain values that are ready for JSON."""
        return asking.one_list(self, user, k, asking.Question(**options))

    def explain(self, user: Any, item: Any, most: int = 5, **options: Any) -> Explanation:
        """Why an item has its score, with up to `most` reasons from the user's history.

        `history`, `likes` and `attributes` are as for `recommend`, and `user` may then be None.
        """
        return asking.one_explanation(self, user, item, most, asking.Question(**options))

    def scorers(self, queries: Queries) -> list[tuple[Bools, Callable[[Queries], Scores]]]:
        """What ranks for which queries, fallbacks included. The groups cover each query once."""
        return Routing(self, queries).scorers()

    def similar_items(self, items: Any, k: int = 10, **filters: Any) -> "pd.DataFrame":
        """The `k` items most like each of `items`, which the column `similar_to` names.

        `candidates`, `exclude` and `where` limit what is listed.
        """
        return answers.to_frame([asking.similar_table(self, items, k, **filters)])

    def answer_similar(self, item: Any, k: int = 10, **filters: Any) -> list[dict[str, Any]]:
        """`similar_items` for one item, as plain values that are ready for JSON."""
        lists = asking.similar_lists(self, answers.one_item(self.data, item), k, **filters)
        return answers.plain_list(self.data, *lists.row(0))

    def score(self, users: Any, items: Any) -> Floats:
        """The ranking score of each (user, item) pair. A single user or item pairs with all."""
        user_numbers, wanted = self._pairs(users, item_numbers(self.data, items, "items"))
        distinct, rows = np.unique(user_numbers, return_inverse=True)
        return Routing(self, Queries.of_users(self.data, distinct)).pair_scores(rows, wanted)

    def predict(self, users: Any, items: Any) -> Floats:
        """The predicted rating of each (user, item) pair. A single user or item pairs with all."""
        numbers = self.data.items.numbers(id_list(items, "items"))
        return self.predict_ratings(*self._pairs(users, numbers))

    def _pairs(self, users: Any, numbers: Ints) -> tuple[Ints, Ints]:
        user_numbers = self.data.users.numbers(id_list(users, "users"))
        if 1 not in (len(user_numbers), len(numbers)) and len(user_numbers) != len(numbers):
            raise TercetError(f"{len(user_numbers)} users do not pair with {len(numbers)} items.")
        paired_users, paired_items = np.broadcast_arrays(user_numbers, numbers)
        return paired_users, paired_items

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with everything that it needs to answer, in place of any old file."""
        storage.write(self, path)

    def to_stored(self) -> tuple[str, dict[str, Any]]:
        settings = self.settings.model_dump(exclude=_OF_THIS_MACHINE)
        state = self._state()
        return "model", {"name": self.name, "settings": settings, "data": self.data, "state": state}

    def __getstate__(self) -> dict[str, Any]:
        """What another process needs, without the caches, which may hold compiled code."""
        return {"settings": self.settings, "_data": self._data, **self._state()}

    def __repr__(self) -> str:
        settings = self.settings.model_dump(exclude=_OF_THIS_MACHINE)
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in settings.items())})"


def load(
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    device: str | None = None,
    private: bool = False,
) -> Model:
    """Open a saved model. `private` reads it whole, so that the file may then be overwritten."""

    def build(name: str, settings: dict[str, Any], data: Dataset, state: dict[str, Any]) -> Model:
        model = model_class(name)(**settings, threads=threads, device=device)
        model._data = data
        vars(model).update({key: value for key, value in state.items() if key.endswith("_")})
        return model

    model = storage.read(path, {"model": build}, private)
    if not isinstance(model, Model):
        raise TercetError(f"{path} is a Tercet file, but holds no recommender.")
    return model


@contextmanager
def editing(path: str | os.PathLike[str], **options: Any) -> Iterator[Model]:
    """Open a saved model, and save it if the block ends well. Other editors wait their turn."""
    with locked(path):
        model = load(path, **options)
        yield model
        model.save(path)
