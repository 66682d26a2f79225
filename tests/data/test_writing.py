import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tercet import TercetError
from tercet.cli.output import emit, printable, show
from tercet.data import writing
from tercet.data.escaping import escaped, unescaped
from tercet.data.tables import read_table
from tercet.data.writing import write_tables

IDS = ["=1+1", "+a", "-a", "@a", "'=1", "'a", "-5", "+1.5", "007", 'a,"b"', "a;=1", "<r>é</r>"]
TABLE = pa.table({"item_id": IDS, '=sum(1,"2")': pa.array([-0.1] * len(IDS), pa.float32())})


@pytest.mark.parametrize("ending", ["csv", "tsv", "csv.gz", "json", "jsonl", "parquet", "xlsx"])
def test_what_is_written_is_read_back(ending, tmp_path):
    write_tables([TABLE[:3], TABLE[3:3], TABLE[3:]], tmp_path / f"t.{ending}")
    table = read_table(tmp_path / f"t.{ending}", "items")
    assert table.columns.column_names == TABLE.column_names
    assert table.ids("item_id").to_pylist() == IDS
    assert set(table.ids(TABLE.column_names[1]).to_pylist()) == {"-0.1"}


def test_csv_holds_no_formula_unless_raw(capsysbinary):
    def emitted(raw):
        emit([TABLE], None, raw)
        return list(csv.reader(io.StringIO(capsysbinary.readouterr().out.decode())))

    header, *rows = emitted(raw=False)
    assert header == ["item_id", '\'=sum(1,"2")']
    safe = ["'=1+1", "'+a", "'-a", "'@a", "''=1", "'a", "-5", "+1.5", "007", 'a,"b"', "a;'=1"]
    assert rows[:-1] == [[text, "-0.1"] for text in safe]
    assert [row[0] for row in emitted(raw=True)] == ["item_id", *IDS]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("'\"=-+@;\t\n 5a", max_size=6), min_size=1))
def test_escaping_is_undone_exactly(texts):
    assert unescaped(escaped(pa.array(texts))).to_pylist() == texts


def test_a_workbook_holds_text_as_text(tmp_path):
    write_tables([TABLE.append_column("n", [[2**63 - 1] * len(IDS)])], tmp_path / "t.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert {cell.data_type for cell in header} == {"s"}
    assert [(row[0].value, row[0].data_type) for row in rows] == [(text, "s") for text in IDS]
    assert [cell.value for cell in rows[0][1:]] == [-0.1, str(2**63 - 1)]


def test_json_is_exact_and_has_no_nan(tmp_path):
    write_tables([pa.table({"a": ["=1"], "b": [float("nan")]})], tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_text()) == [{"a": "=1", "b": None}]


def test_too_much_for_a_sheet_leaves_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_SHEET_ROWS", 5)
    (tmp_path / "t.xlsx").write_text("old")
    for table in TABLE, pa.table({"a": ["x" * 40_000]}):
        with pytest.raises(TercetError, match="a sheet holds"):
            write_tables([table], tmp_path / "t.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_terminal_gets_no_control_codes(capsys):
    show([pa.table({"\x1b[2Ja": ["\x1b]0;b\x07\u202e[red]c"]})])
    shown = capsys.readouterr().out
    assert "[red]c" in shown
    assert not set(shown) & set("\x1b\x07\u202e")
    assert printable("é\x9b\udc80") == "é  "


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.json", "out.parquet"])
def test_a_file_does_not_depend_on_how_its_rows_came(tmp_path, monkeypatch, name):
    monkeypatch.setattr(writing, "_TEXT_CELLS", 20)
    monkeypatch.setattr(writing, "_ROW_GROUP_CELLS", 20)
    ids = ["a", 'say "b"', None, "c\\d\n", "é", *"efghijklmn"]
    table = pa.table({"id": ids, "score": [n / 2 - 1 for n in range(15)], "rank": range(15)})
    contents = []
    for size in (1, 4, 15):
        write_tables((table[n : n + size] for n in range(0, 16, size)), tmp_path / name)
        contents.append((tmp_path / name).read_bytes())
    if name.endswith("parquet"):
        assert pyarrow.parquet.read_metadata(tmp_path / name).num_row_groups == 3
        assert pyarrow.parquet.read_table(tmp_path / name) == table
    else:
        assert len(set(contents)) == 1
    if name.endswith("jsonl"):
        assert contents[0].decode().split("\n")[:-1] == [
            json.dumps(row, ensure_ascii=False) for row in table.to_pylist()
        ]
    if name.endswith("json"):
        assert json.loads(contents[0]) == table.to_pylist()
