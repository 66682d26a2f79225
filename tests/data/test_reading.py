import bz2
import csv
import gzip
import io
import json
import lzma
import os
import threading
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tercet import Dataset, TercetError
from tercet.data.listed import read_ids
from tercet.data.reading import delimited, limits
from tercet.data.tables import Reading, read_table

CLEAN = "user_id,item_id,rating\nJosé,007,4.5\nNA,a/b,5\nJosé,9223372036854775807,1\n"
RATINGS = {("José", "007"): 4.5, ("NA", "a/b"): 5, ("José", str(2**63 - 1)): 1}
HEADER, *LINES = CLEAN.splitlines()
RECORDS = [
    {"user_id": "José", "item_id": "007", "rating": 4.5},
    {"user_id": "NA", "item_id": "a/b", "rating": 5},
    {"user_id": "José", "item_id": 2**63 - 1, "rating": 1},
]


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(**sheets):
    book, packed = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(packed)
    return packed.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="rows.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def ratings(source, **options):
    data = Dataset(source, **options)
    own = data.histories
    rows = zip(own.rows, own.items, own.ratings, strict=True)
    return {(data.users[user], data.items[item]): rating for user, item, rating in rows}


def cells(path, what="items"):
    return [list(row.values()) for row in read_table(path, what).columns.to_pylist()]


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "spaces around values": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace(",007,", ', "007" ,'),
    "single quotes": "".join(f"'{line}'\n".replace(",", "','") for line in CLEAN.splitlines()),
    "padded with NUL": CLEAN.replace(",007", "\0\0,007"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r").rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "trailing separators": HEADER + "\n" + ",\n".join(LINES),
    "titles": "User ratings, March\nUser,admin\n# by Tercet's owner\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "total": CLEAN + "Total,,10.5\n",
    "comment": CLEAN + "# the end\n",
    "joined files": f"{HEADER}\n{LINES[0]}\n\ufeff{HEADER}\n" + "\n".join(LINES[1:]),
    "other headers": CLEAN.replace(HEADER, "User ID,movieId,Rating (1-5)"),
    "index column": pd.DataFrame(RECORDS).iloc[:, ::-1].to_csv(),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "latin-1": CLEAN.encode("latin-1"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(**{"a/r.csv": CLEAN, "__MACOSX/a/._r.csv": "x", "README.txt": "x"}),
    "json lines": "\n\n".join(map(json.dumps, RECORDS)),
    "json list": json.dumps(RECORDS, indent=1),
    "json wrapped": json.dumps({"count": 3, "data": RECORDS}),
    "json by pandas": pd.DataFrame(RECORDS).to_json(),
    "json split": pd.DataFrame(RECORDS).to_json(orient="split"),
    "workbook": workbook(
        notes=[["Read me"]],
        rows=[["Title"], [], *([None, *r] for r in csv.reader([HEADER, *LINES]))],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form, saved):
    assert ratings(saved(FORMS[form], "rows.txt")) == RATINGS


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[FORMS["latin-1"]]).start()
    assert ratings(tmp_path / "pipe") == RATINGS


def test_what_was_skipped_is_reported(saved):
    report = repr(Dataset(saved(f"Title\n\n{CLEAN}Total,,10.5\n".encode("latin-1"))))
    assert "skipped 2 rows above the table; skipped row 7, 'Total'; read as cp1252" in report


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"Title\n\n{HEADER}\n\nu,a,5\n,,\n{HEADER}\nu,b,x\n", "row 8: rating is 'x'"),
        (f'{HEADER},note\nu,a,5,"two\nlines"\nu,b,x,\n', r"row 3 \(line 4\): rating is 'x'"),
        (f"{HEADER}\n\nu,a,4,5\n", "row 3: there are 4 values, but the table has 3"),
        (f"{HEADER}\nu,a,5\nu,b", "row 3: rating is blank"),
        (f'{HEADER}\nu,"a,5\nu,b,5\nu,"c",5\n', "line 2: the quote in '\"a' is not closed"),
        (f"{HEADER}\nu,1.23457E+18,5\n", "row 2: item_id .* lost its last digits"),
        (workbook(a=[[], HEADER.split(","), [], ["u", 1e17, 5]]), "row 4: item_id .* last digits"),
        ('{"user": 1, "item": 2}\n\n{"user": 1}\n', "line 3: item is blank"),
        ('{"user": 1, "item": 2}\n\n{"user": 1\n', "line 3: this is not JSON"),
        ('[{"user": 1, "item": 2}, {"user": 1}]', "record 2: item is blank"),
        ("user,customer,item\n1,2,3\n", "'user' and 'customer' could each be.*--column user_id="),
        ("who,kind\nu,movie\nv,item\n", "no user_id column; it has 'who', 'kind'"),
        ("1,10,5\n2,10,4\n", "--column user_id=NAME.*no header, NAME is its number"),
        (CLEAN.encode() + "Zoë,a,5\n".encode("latin-1"), "line 5: .*--encoding"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot read .*ended before"),
        (zipped(**{"r.csv": f"{HEADER}\nu,a,5,6\n"}), r"rows.csv#r.csv, row 2: there are 4"),
        (b"PK\x03\x04 cut short", "Cannot read"),
        (bytes(5000), "not text"),
        (" \n\n", "is empty"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[:30],
)
def test_a_fault_is_named_with_the_row_that_the_user_sees(content, message, saved):
    with pytest.raises(TercetError, match=message):
        Dataset(saved(content))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Преступление и наказание", "cp1251"),
        ("Ostře sledované vlaky", "cp1250"),
        ("Małgorzata", "cp1250"),
        ("Erdős", "cp1250"),
        ("Yılmaz Doğan", "cp1254"),
        ("七人の侍", "cp932"),
        ("Müller Größe", "cp850"),
    ],
)
def test_another_encoding_is_asked_for(name, encoding, saved):
    path = saved(CLEAN.replace("José", name).encode(encoding))
    with pytest.raises(TercetError, match=r"line 2: .* may be .* in cp1252.*--encoding"):
        Dataset(path)
    assert ratings(path, encoding=encoding)[name, "007"] == 4.5


def test_a_named_encoding_spares_unicode_files_and_reaches_layouts(saved, tmp_path):
    saved("1::1::5\n", "ratings.dat")
    saved("1::Łódź::Część\n".encode("cp1250"), "movies.dat")
    saved("1\treżyser\tWałęsa\n".encode("cp1250"), "kg.txt")
    typed = saved("item_id:token\tpłeć:token\n1\tż\n".encode("cp1250"), "x.item")
    with pytest.raises(TercetError, match=r"movies.dat, line 1: .*--encoding"):
        Dataset(tmp_path)
    for items in None, tmp_path / "movies.dat", saved("id,title\n1,Łódź\n"):
        data = Dataset(tmp_path, items, graph=tmp_path / "kg.txt", encoding="cp1250")
        assert data.item_attributes.labels.to_pylist() == ["Łódź"]
        assert data.graph.entities.number("Wałęsa") >= 0
    assert [*Dataset(tmp_path, typed, encoding="cp1250").item_attributes.columns] == ["płeć"]


def test_lists_of_ids_are_read_as_the_model_s_data_was(saved):
    text = "Kdo,Co\nJiří,Želary\nMiloš,Želary\n"
    path = saved(text.encode("cp1250"))
    data = Dataset(path, columns={"user": "Kdo", "item": "Co"}, encoding="cp1250")

    def listed(content, *roles, **options):
        return [ids.to_pylist() for ids in read_ids(saved(content), data, *roles, **options)]

    users = [["Jiří", "Miloš"]]
    assert listed(text.encode("cp1250"), "user_id", "item_id") == [*users, ["Želary"] * 2]
    assert listed(text.encode("cp852"), "user_id", encoding="cp852") == users
    assert listed("user_id\nJiří\nMiloš", "user_id") == listed("Jiří\nMiloš", "user_id") == users
    assert listed("Želary", "item_id") == [["Želary"]]
    with pytest.raises(TercetError, match="no user_id column"):
        listed("Někdo\nJiří", "user_id")
    with pytest.raises(TercetError, match="'who', named as user_id"):
        listed("user_id\nJiří", "user_id", columns={"user": "who"})


@pytest.mark.parametrize("name", ["Café", "Zoë Müller", "Amélie à Nîmes", "£5", "“Ça” – 5 €"])
def test_latin_1_far_down_a_file(name, saved):
    path = saved(("item_id\n" + "a\n" * 50_000 + name).encode("cp1252"))
    assert cells(path)[-1] == [name]


def test_a_part_of_a_workbook_or_archive_is_chosen(saved):
    rows = [HEADER.split(","), ["u", 7.0, 5]]
    book = saved(workbook(a=rows[:1], b=rows), "book.xlsx")
    archive = saved(zipped(a=HEADER, b=f"{HEADER}\nu,7,5"), "all.zip")
    for path in book, archive:
        with pytest.raises(TercetError, match=f"{path.name}#"):
            Dataset(path)
        assert ratings(f"{path}#b") == {("u", "7"): 5}


def test_a_workbook_s_dates_are_times(saved):
    book = workbook(a=[["user", "item", "date"], ["u", "a", datetime(1970, 1, 2, 0, 1)]])
    assert Dataset(saved(book)).histories.times.tolist() == [86_460]


def test_columns_of_a_file_with_no_header_go_by_number(saved):
    path = saved("\n".join(LINES).replace(",", ";"))
    assert ratings(path, columns={"user": 1, "item": 2, "rating": 3}) == RATINGS


def test_named_columns_are_found_below_a_title(saved):
    path = saved("Report\n" + CLEAN.replace(HEADER, "Wer,Was,Note").replace(",", ";"))
    assert ratings(path, columns={"user": "wer", "item": "Was", "rating": "Note"}) == RATINGS


@pytest.mark.parametrize("separator", ",;\t|")
def test_triples_need_no_header(separator, saved):
    rows = [["Heat", "directed by", "Michael Mann"], ["Heat", "rating", "R"], ["Up", "name", "to"]]
    path = saved("".join(separator.join(row) + "\n" for row in rows))
    assert cells(path, "graph") == rows
    assert read_table(path, "graph").columns.column_names == ["head", "relation", "tail"]
    assert cells(saved(separator.join(rows[0])), "graph") == rows[:1]


def test_an_unknown_header_is_not_taken_for_a_triple(saved):
    path = saved("film,kind,value\nHeat,by,Mann\nUp,by,Docter\n")
    with pytest.raises(TercetError, match="no head column; it has 'film'"):
        Dataset(saved(CLEAN, "r.csv"), graph=path)


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ('id,title\n1,"Weird Al" Yankovic\n2,12" single\n', ['"Weird Al" Yankovic', '12" single']),
        ('id,title\n1,"The \\"Thing\\", II"\n', ['The "Thing", II']),
        ('id\ttitle\n1\t"open\n2\tb\n3\tshut"\n', ['"open', "b", 'shut"']),
    ],
)
def test_a_stray_quote_swallows_no_row(text, titles, saved):
    assert [title for _, title in cells(saved(text))] == titles


VALUES = st.text('a0 ,;"\né', max_size=5) | st.sampled_from(["7", "007", "0", "0x7", "+7", "12"])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(VALUES, VALUES), max_size=12), st.sampled_from(",;"), st.integers(1, 40))
def test_any_block_size_agrees_with_the_csv_module(rows, separator, size):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([("id", "b"), *rows])
    text.seek(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", size)
        table = delimited.read_delimited(text, "t", "items", Reading())
    kept = {number: row for number, row in enumerate(rows, 2) if "".join(row).strip()}
    assert [tuple(map(str, row.values())) for row in table.columns.to_pylist()] == [*kept.values()]
    assert [int(table.place(n).split()[1]) for n in range(len(table))] == list(kept)


def test_limits_are_kept(saved, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 100_000)
    bomb = (HEADER + "\nu,a,5" * 200_000).encode()
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["ZZ1000000"] = "user_id"
    far.save(packed := io.BytesIO())
    for content, message in [
        (f"{HEADER}\n" + "x" * (limits.LINE_CHARACTERS + 1), "line 2: it is longer than the limit"),
        (HEADER + ",x" * limits.COLUMNS, "10,003 columns, and the limit is 10,000"),
        (gzip.compress(bomb), "unpacks to more than"),
        (zipped(a=bomb), "unpacks to more than"),
        (packed.getvalue(), "1,000,000 rows by 702 columns"),
    ]:
        with pytest.raises(TercetError, match=message):
            Dataset(saved(content))


def test_a_folder_supplies_what_is_not_given(tmp_path, saved):
    saved("1::1::5\n2::2::4\n", "ratings.dat")
    saved("1::Amélie (2001)::Comedy\n2::Up (2009)::Comedy\n".encode("latin-1"), "movies.dat")
    (tmp_path / "satori").mkdir()
    saved("0\tby\t9\n", "satori/kg.txt")
    saved("1\t0\n", "satori/item_index2entity_id.txt")
    whole = Dataset(tmp_path)
    assert whole.item_attributes.labels[0].as_py().startswith("Amélie")
    assert whole.graph.relations.number("by") >= 0
    parts = Dataset(tmp_path / "ratings.dat", graph=tmp_path / "satori")
    assert parts.graph.triples.tolist() == [[0, 0, 2]]
    other = Dataset(tmp_path, items={"item_id": [1], "mood": ["glad"]}, graph=[])
    assert other.graph.relations.ids.to_pylist() == ["mood"]
    with pytest.raises(TercetError, match="only triples"):
        Dataset(tmp_path / "satori")


def test_a_merged_cell_belongs_to_each_of_its_rows(saved):
    book = openpyxl.Workbook()
    for row in ["id", "genre"], [1, "Crime"], [2, None], [3, None]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(path := saved("", "book.xlsx"))
    assert cells(path) == [["1", "Crime"], ["2", "Crime"], ["3", ""]]


def test_a_role_can_be_left_out(saved):
    path = saved("user,item,time\nu,a,evening\n")
    with pytest.raises(TercetError, match="--column timestamp= "):
        Dataset(path)
    assert Dataset(path, columns={"timestamp": None}).histories.times is None


def test_triples_with_no_header_may_have_a_title_and_trailing_separators(saved):
    path = saved("Films\n\nHeat;by;Mann;\nUp;by;Docter;\n")
    assert cells(path, "graph") == [["Heat", "by", "Mann"], ["Up", "by", "Docter"]]


def test_json_values_of_any_type_become_columns(saved):
    records = [
        {"id": 1, "by": {"name": "Mann", "born": {"in": 1943}}, "tags": ["a", "b"], "new": True},
        {"id": 2, "by": None, "tags": "c"},
    ]
    table = read_table(saved("\n".join(map(json.dumps, records)), "x.jsonl"), "items").columns
    assert table.to_pydict() == {
        "id": ["1", "2"], "by.name": ["Mann", None], "by.born.in": ["1943", None],
        "tags": ["a|b", "c"], "new": ["true", None],
    }  # fmt: skip
