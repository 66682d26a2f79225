import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tercet
from tercet.data.reading.parquet import parquet_parts, read_part
from tercet.data.tables import read_table

ROWS = pd.DataFrame(
    {
        "user_id": ["ana", "ana", "bo", "bo", "007", "a/b =c"],
        "item_id": [1, 2, 2, 3, 1, 3],
        "rating": [5, 4, 5, 2, 4, 5],
    }
)
FACTS = pd.DataFrame({"head": [1, 2, 3], "relation": ["by", "by", "in"], "tail": ["X", "X", "Y"]})


def write(folder, **parts):
    folder.mkdir(exist_ok=True)
    for name, columns in parts.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet")
    return folder


def spark(folder, frame):
    folder.mkdir()
    for number, rows in enumerate([frame[:2], frame[:0], frame[2:]]):
        name = f"part-{number:05}-1f3a-c000.snappy.parquet"
        rows.to_parquet(folder / name)
        (folder / f".{name}.crc").write_bytes(b"crc\0")
    (folder / "_SUCCESS").touch()
    return folder


def hive(folder, frame):
    frame.to_parquet(folder, partition_cols=[frame.columns[0]])
    return folder


@pytest.mark.parametrize("writer", [spark, hive])
def test_a_folder_of_parts_is_the_same_table(tmp_path, writer):
    items = pd.DataFrame({"item_id": [1, 2, 3], "genre": ["a", "a", None]})
    clean = tercet.Dataset(ROWS, items, graph=FACTS)
    parted = tercet.Dataset(
        writer(tmp_path / "rows", ROWS),
        writer(tmp_path / "items", items),
        graph=writer(tmp_path / "graph", FACTS),
    )
    assert parted.users.ids == clean.users.ids and parted.items.ids == clean.items.ids
    assert parted.histories.items.tolist() == clean.histories.items.tolist()
    assert parted.histories.ratings.tolist() == clean.histories.ratings.tolist()
    assert parted.graph.triples.tolist() == clean.graph.triples.tolist()


def test_parts_come_in_the_order_of_their_numbers(tmp_path):
    write(tmp_path, **{f"part.{n}": {"user_id": [n]} for n in (10, 2, 1)})
    assert [p.stem for p in parquet_parts(tmp_path)] == ["part.1", "part.2", "part.10"]


def test_parts_may_differ_in_types_and_column_order(tmp_path):
    write(
        tmp_path,
        a={"user_id": [7], "item_id": [1], "note": [None]},
        b={"item_id": [2.0], "user_id": ["x"], "note": ["y"]},
    )
    table = read_table(tmp_path, "interactions")
    found = [table.ids(name, blanks=True).to_pylist() for name in ("user_id", "item_id", "note")]
    assert found == [["7", "x"], ["1", "2"], [None, "y"]]


def test_a_fault_is_placed_in_its_part(tmp_path):
    rows = ROWS.assign(user_id=["a", "b", "c", None, "d", "e"])
    with pytest.raises(tercet.TercetError, match=r"row 2 of part-00002.*user_id is blank"):
        tercet.Dataset(spark(tmp_path / "spark", rows))
    with pytest.raises(tercet.TercetError, match=r"__HIVE_DEFAULT_PARTITION__.*user_id is blank"):
        tercet.Dataset(hive(tmp_path / "hive", rows))


def test_folders_that_are_not_one_table_are_refused(tmp_path):
    one = {"user_id": [1], "item_id": [1]}
    delta = write(tmp_path / "delta", part=one)
    write(delta / "_delta_log", checkpoint=one)
    cut = write(tmp_path / "cut", a=one)
    (cut / "b.parquet").write_bytes((cut / "a.parquet").read_bytes()[:-9])
    for folder, message in [
        (write(tmp_path / "split", train=one, test=one), "test.parquet and train.parquet"),
        (write(tmp_path / "mixed", likes=one, films={"item_id": [1]}), "not one table"),
        (delta, "deleted rows"),
        (cut, r"Cannot read .*b\.parquet"),
        (tmp_path, "no layout"),
    ]:
        with pytest.raises(tercet.TercetError, match=message):
            tercet.Dataset(folder)


def test_some_row_groups_keep_their_row_numbers(tmp_path):
    pq.write_table(pa.table(ROWS), tmp_path / "rows.parquet", row_group_size=2)
    table = read_part(tmp_path / "rows.parquet", groups=[1, 2])
    assert (len(table), table.place(0)) == (4, "row 3")
