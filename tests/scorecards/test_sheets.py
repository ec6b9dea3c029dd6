import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doclift.errors import InputError
from doclift.sheets import read_sheet, sheet_text


def read(tmp_path, data):
    (tmp_path / "sheet.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    return [
        (row.number, row["name"], row["cost_usd"])
        for row in read_sheet(tmp_path / "sheet.csv", ["name", "cost_usd"])
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_rows_keep_the_numbers_that_a_spreadsheet_shows(tmp_path, encoding, mark):
    lines = [
        "Name, and so on~~",
        "",
        "~NAME~Cost (USD)",
        '~"Café\nnoir"~ 1 ',
        "~~",
        "~NAME~Cost (USD)",
        "~Tea",
    ]
    data = "\r\n".join(lines).replace("~", mark).encode(encoding)
    assert read(tmp_path, data) == [(4, "Café\nnoir", "1"), (7, "Tea", "")]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("", "has no column called name, cost_usd"),
        ("name;price\n", "has no column called cost_usd"),
        ("name,cost_usd,Name\n", "row 1: has two columns called name"),
        ("name,cost_usd\nTea,1,20\n", "row 2: has more cells than the header"),
        ('name,cost_usd\nTea,1\n"Milk,2\nCoffee,3\n', "row 3: cannot be read as CSV"),
        (b"PK\x03\x04\x14\x00\x06\x00", "Save it as CSV"),
    ],
)
def test_bad_sheets_are_refused_with_the_place(tmp_path, data, said):
    with pytest.raises(InputError, match=said):
        read(tmp_path, data)


@given(st.text("'=+-@ \t\n\",;aé1").filter(lambda text: text == text.strip() != ""))
def test_any_text_stays_text_and_comes_back(tmp_path_factory, text):
    written = sheet_text(["name", "cost_usd"], [[text, -1.5]])
    assert list(csv.reader(io.StringIO(written)))[1][0][0] not in "=+-@"
    assert read(tmp_path_factory.mktemp("sheet"), written) == [(2, text, "-1.5")]
