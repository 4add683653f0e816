import json
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from causalrun.core.errors import InputError
from causalrun.tables import formats as tabular
from causalrun.tables.reading import read_table, text_batches

CLEAN = "name,score\nMüller,66.7\nLee,5\n"
EXPECTED = [("Müller", 66.7), ("Lee", 5.0)]
RECORDS = [{"name": name, "score": score} for name, score in EXPECTED]


def read(source, **options):
    table = read_table(source, ["name", "score"], ["condition"])
    return list(zip(table.text("name"), table.numbers("score", **options), strict=True))


def save(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def workbook(folder, **sheets):
    with xlsxwriter.Workbook(folder / "table.xlsx") as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return folder / "table.xlsx"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "name;score\r\nMüller;66,7\r\nLee;5\r\n;\r\n".encode("cp1252"),
        "sep=;\nName;SCORE;\nMüller;66.7;\nLee;5;\n",
        'Scores, by name\n"a note\n\n name , Score \n\nMüller , 66.7\n,\nLee,5',
        'name,score\n"Müller","66,7"\n"Lee","5"\n',
        'name, score\n"Müller", "66.7"\n"Lee", "5"\n',
        "name,score\nMüller,66.7\nname,score\nLee,5\n",
        'score|note|name\n66.7|"two\nlines"|Müller\n5||Lee\n',
        "name,score\nMüller,66.7,\nLee,5,\n",
        'name,note,score\nMüller,5" disk,66.7\nLee,3" disk,5\n',
        'name,note,score\nMüller,"One, two, three\nfour, five, six",66.7\nLee,,5\n',
        '\ufeff"name","score"\nMüller,66.7\n\ufeff"Name","Score"\nLee,5\n',
        "name\tscore\nMüller\t66.7\n".encode("utf-16") + "name\tscore\nLee\t5\n".encode("utf-16"),
    ],
)
def test_text_as_people_save_it(tmp_path, content):
    assert read(save(tmp_path, content)) == EXPECTED


def test_every_format_gives_the_same_rows(tmp_path):
    frame = pl.DataFrame(RECORDS)
    frame.write_parquet(tmp_path / "table[1].parquet")
    sources = [
        frame,
        frame.with_columns(pl.col("name").cast(pl.Categorical)),
        pd.DataFrame(RECORDS).set_index("name"),
        pd.DataFrame({"Name": ["Müller", None, "Lee"], "score": ["66,7", float("nan"), 5]}),
        tmp_path / "table[1].parquet",
        save(tmp_path, "\n\n".join(map(json.dumps, RECORDS)), "table.JSONL"),
        workbook(tmp_path, notes=[["Read me"]], empty=[], data=[["Title"], [], ["Name", "Score"], *EXPECTED]),
    ]
    for source in sources:
        assert read(source) == EXPECTED


@given(st.text("aäöüßéñ€–’Ωжб中😀 ", min_size=1).map(lambda text: f"x{text}x"))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, name):
    assert read(save(tmp_path_factory.getbasetemp(), f"name,score\n{name},1\n")) == [(name, 1)]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234,5", "2"], {}, [1234.5, 2]),
        (["1,234.5", "−2e1"], {}, [1234.5, -20]),
        (["38,788", "9,54"], {}, [38.788, 9.54]),
        (["66,667", "5"], {"within": (0, 100)}, [66.667, 5]),
        (["66.667", "5"], {"within": (0, 100)}, [66.667, 5]),
        (["0,125", "NA", ""], {}, [0.125, None, None]),
        (["75 %", "5%"], {"unit": "%"}, [75, 5]),
        (["75 %", "5,5%"], {}, [0.75, 0.055]),
        (["75%", "0.5"], {"within": (0, 1)}, [0.75, 0.5]),
        (["1,234", "5"], {}, 'row 2: score "1,234" may have a decimal mark or a thousands separator'),
        (["5", "1.234"], {}, 'row 3: score "1.234" may have'),
        (["1.5", "2.5", "3,5"], {}, 'row 4: score "3,5" has another decimal mark'),
        (["5", "75%"], {}, 'row 3: score "75%" is not a number'),
        (["1e999"], {}, "is not finite"),
        (["101"] * 7, {"within": (0, 100)}, "7 rows in all"),
    ],
)
def test_numbers(tmp_path, cells, options, expected):
    path = save(tmp_path, "name;score\n" + "".join(f"x;{cell}\n" for cell in cells))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read(path, **options)
    else:
        assert [score for _, score in read(path, **options)] == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "Title\n\nname,score\n\nx,1\ny,high\n", 'row 6: score "high"'),
        ("t.csv", "name,score\nx,66,7\n", "row 2: more cells than the header"),
        ("t.csv", "name,score,condition\nx,1,\ny,66,7,\n", "row 3: more cells than the header"),
        ("t.csv", "name,points\nx,1\n", 'no column "score".*name, points'),
        ("t.csv", "name,scores\nx,1\n", 'there is "scores"'),
        ("t.csv", "name,score,conditon\nx,1,a\n", 'there is "conditon"'),
        ("t.csv", "name,score,Score\nx,1,2\n", 'two columns are called "score"'),
        ("t.csv", 'name,score\n"x,1\ny,2\n', "unclosed quote"),
        ("t.csv", 'name,score,note\nx,1,\ny,2,"a 5\\" disk"\nz,3,"a 3\\" disk"\n', "row 3: a stray"),
        ("t.csv", 'name,score,note\nx,1,"big\ny,2,\nz,3,a 3"\n', "row 2: a stray quote takes in"),
        ("t.csv", "name,score\nx,1\nscore,name\n2,y\n", "row 3: a second header"),
        ("t.csv", b"name,score\n\x81,1\n", "UTF-8"),
        ("t.csv", "name,score\n", "no rows"),
        ("t.csv", "", 'no column "name"'),
        ("t.jsonl", '{"name": "x", "score": 1}\n\n{"name": "y"', "row 3: not a whole JSON object"),
        ("t.jsonl", '{"name": "x", "score": 1}\n{"name": "y", "score": true}', 'row 2: score "true"'),
        pytest.param("t.jsonl", "[" * 100_000, "row 1: not a whole JSON object", id="deep"),
        ("t.parquet", "name,score", "not readable"),
        ("t.xlsx", "name,score", "not readable"),
        ("t.docx", "name,score", "Use one of .csv"),
    ],
)
def test_mistakes_are_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(save(tmp_path, content, name))
    assert name in str(caught.value)


def test_nan_in_json_is_a_blank(tmp_path):
    assert read(save(tmp_path, json.dumps({"name": "x", "score": float("nan")}), "t.jsonl")) == [("x", None)]


def test_workbook_rows_are_numbered_as_in_excel(tmp_path):
    with pytest.raises(InputError, match='row 5: score "high"'):
        read(workbook(tmp_path, data=[[], [], ["name", "score"], [], ["x", "high"]]))


@pytest.mark.parametrize(("shown_as", "stored"), [("0%", 0.667), ("0.0 %", 0.667), ('0.0"%"', 66.7)])
def test_a_percentage_is_read_as_it_is_shown(tmp_path, shown_as, stored):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": shown_as})
        sheet.write_column("A1", ["name", "Müller", "Lee", "Roy"], style)
        sheet.write_column("B1", ["score", stored], style)
        sheet.write("B3", 5)
        sheet.write_formula("B4", "=B2", style, stored)
    assert read(tmp_path / "table.xlsx", unit="%") == [*EXPECTED, ("Roy", 66.7)]


def test_a_percentage_in_an_open_document(tmp_path):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    share = '<table:table-cell office:value-type="percentage" office:value="0.667"/>'
    rows = [text("name") + text("score"), text("Müller") + share]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "table.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="data">{table}</table:table>')
    assert read(tmp_path / "table.ods", unit="%") == EXPECTED[:1]


def test_a_percentage_in_an_old_workbook_is_refused(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, (name, score) in enumerate([("name", "score"), *EXPECTED]):
        sheet.write(row, 0, name)
        sheet.write(row, 1, score)
    book.save(tmp_path / "table.xls")
    assert read(tmp_path / "table.xls") == EXPECTED
    sheet.write(3, 1, 0.5, xlwt.easyxf(num_format_str="0%"))
    book.save(tmp_path / "table.xls")
    with pytest.raises(InputError, match="row 4: a cell is formatted as a percentage"):
        read(tmp_path / "table.xls")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
def test_text_batches_keep_names_and_cells(tmp_path, suffix):
    texts = ['Rain, wind, hail, "snow".\n\nDoes it, or not?', "NA", "None", "007", None]
    frame = pl.DataFrame({"My Question": texts * 2500, "^a.*$": "x", "n": range(12_500), "N": 1.5})
    path = tmp_path / f"table.{suffix}"
    if suffix == "xlsx":
        workbook(tmp_path, data=[frame.columns, *(frame := frame.head(10)).rows()])
    else:
        getattr(frame, "write_ndjson" if suffix == "jsonl" else f"write_{suffix}")(path)
    batches = list(text_batches(path, ["my question", "no such column"]))
    assert max(batch.frame.height for batch in batches) <= 10_000
    assert pl.concat(batch.frame for batch in batches).to_dicts() == frame.cast(pl.String).to_dicts()
    assert batches[-1].rows[-1] == frame.height + (suffix in ("csv", "xlsx"))


def test_text_batches_give_a_list_as_json_and_a_late_field_in_every_batch(tmp_path):
    path = save(tmp_path, '{"q": "a"}\n' * 10_000 + '{"q": "b", "more": ["é", 1]}', "t.jsonl")
    assert [batch.frame.row(-1) for batch in text_batches(path)] == [("a", None), ("b", '["é", 1]')]


def test_missing_labels(tmp_path):
    table = read_table(save(tmp_path, "name\nNA\nnone\nNan\n#N/A\n"), ["name"])
    assert table.given("name").to_list() == [None, "none", "Nan", None]


def test_two_sheets_of_data_are_ambiguous(tmp_path):
    rows = [["name", "score"], *EXPECTED]
    with pytest.raises(InputError, match="sheets one, two"):
        read(workbook(tmp_path, one=rows, two=rows))


def test_other_columns_are_kept_on_request(tmp_path):
    path = save(tmp_path, "NAME,Rain,,wet\nx,1,,0\n")
    assert read_table(path, ["name"]).frame.columns == ["name"]
    assert read_table(path, ["name"], others=True).frame.columns == ["name", "Rain", "wet"]


def test_limits(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 5000)
    monkeypatch.setattr(tabular, "MAX_BYTES", 1000)
    monkeypatch.setattr(tabular, "MAX_ROWS", 10)
    for source in (tmp_path / "packed.xlsx", save(tmp_path, CLEAN * 100), pl.DataFrame(RECORDS * 6)):
        with pytest.raises(InputError, match="limit"):
            read(source)
