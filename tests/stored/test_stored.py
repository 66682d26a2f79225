"""Files that earlier versions wrote. To add those of a new model or format, run this module."""

import gzip
import json
from pathlib import Path

import pytest

import tercet
from tercet import storage
from tercet.embeddings.result import GraphEmbedding
from tercet.models.base.registry import model_class, model_names

HERE = Path(__file__).parent
CURRENT = HERE / f"format-{storage.FORMAT_VERSION}"
TINY = {"dim": 4, "epochs": 3, "transe_epochs": 1, "landmarks": 6, "threads": 1}
# Settings that change what a model stores.
OTHER_FORMS = {
    "barcode.proposed": {"form": "proposed"},
    "transe.margin": {"loss": "margin", "user": "free"},
}


def answers(path):
    """Items and their scores, best first, for every kind of question that reads stored arrays."""
    if path.stem == "embedding":
        tails = GraphEmbedding.load(path, threads=1).predict(head="alien", relation="by", k=99)
        return {"tails": dict(zip(tails["tail"], tails.score, strict=True))}
    model = tercet.load(path, threads=1)
    user, items = model.data.users[0], model.data.items.ids[:2].to_pylist()
    lists = {"user": model.recommend(user, k=99), "similar": model.similar_items(items[0], k=99)}
    lists["history"] = model.recommend(history=items, k=99)
    found = {name: dict(zip(own.item_id, own.score, strict=True)) for name, own in lists.items()}
    if model.name in ("auto", "svd", "user-knn", "item-knn"):
        found["ratings"] = dict(zip(items, model.predict(user, items).tolist(), strict=True))
    return found


@pytest.mark.parametrize(
    "packed", sorted(HERE.glob("*/*.tercet.gz")), ids=lambda path: str(path.relative_to(HERE))
)
def test_a_stored_file_still_gives_its_lists(packed, tmp_path):
    path = tmp_path / packed.stem
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    found = answers(path)
    for question, scores in json.loads(packed.with_name(f"{path.stem}.json").read_bytes()).items():
        assert scores and found[question] == pytest.approx(scores, rel=1e-3, abs=1e-4)
        # Items that tie may swap places on another processor.
        in_order = [scores[item] for item in found[question]]
        assert in_order == pytest.approx(list(scores.values()), rel=1e-3, abs=1e-4)


def test_every_model_has_a_file_of_the_current_format():
    assert all((CURRENT / f"{name}.tercet.gz").exists() for name in model_names())


def fitted(name):
    films = tercet.example.films().sort_values("item_id").head(16)
    if name == "embedding":
        triples = {"head": films.item_id, "relation": ["by"] * len(films), "tail": films.director}
        return tercet.embed(triples, dim=4, epochs=3, threads=1)
    rows = tercet.example.ratings().query("item_id in @films.item_id")
    busiest = rows.user_id.value_counts().sort_index().nlargest(16).index
    data = tercet.Dataset(rows[rows.user_id.isin(busiest)], items=films)
    model = model_class(name.partition(".")[0])
    settings = {k: v for k, v in TINY.items() if k in model.settings_class().model_fields}
    if "models" in model.settings_class().model_fields:
        settings["als.dim"] = 4
    return model(**settings | OTHER_FORMS.get(name, {})).fit(data)


if __name__ == "__main__":
    CURRENT.mkdir(exist_ok=True)
    for name in [*model_names(), *OTHER_FORMS, "embedding"]:
        if not (packed := CURRENT / f"{name}.tercet.gz").exists():  # none is ever written again
            fitted(name).save(path := CURRENT / packed.stem)
            path.with_suffix(".json").write_text(json.dumps(answers(path)) + "\n", "utf-8")
            packed.write_bytes(gzip.compress(path.read_bytes(), mtime=0))
            path.unlink()
