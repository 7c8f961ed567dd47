import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vistory.corpus.tables import read_rows
from vistory.errors import UserError
from vistory.files import LocalPath


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        rows = read_rows(
            LocalPath(path), role="labels file", required=("video", "label"), optional=("split",)
        )
        return [(row.line, row["video"], row["label"], row["split"]) for row in rows]

    return read


@pytest.mark.parametrize(
    "content",
    [
        "video,label\na.mp4,cat\n",
        "video;label\na.mp4;cat",
        "video\tlabel\na.mp4\tcat\n",
        "video,label\r\na.mp4,cat\r\n",
        "video,label\ra.mp4,cat\r",
        '\ufeff"video","label"\n"a.mp4", "cat"\n',
        " Video , LABEL\u00a0\n a.mp4 ,\tcat \n",
        "label,note,note,video\ncat,x,y,a.mp4\n",
        ",video,label\n0,a.mp4,cat\n",
        "video,label,,\na.mp4,cat,,,,\n,,,\n \n",
        "video,label,split\na.mp4,cat\n",
        "video;label;a, b, c, d\na.mp4;cat;1,5\n",
        "video,label\na.mp4,cat\nvideo,label\n",
    ],
)
def test_forms_of_one_table(read, content):
    assert read(content) == [(2, "a.mp4", "cat", "")]


@pytest.mark.parametrize("title", ["My videos", "video", '"Unclosed, title', "a,b,c,d", "sep=;"])
def test_title_and_blank_rows_count_as_lines(read, title):
    rows = read(f"{title}\n\n;;\nvideo;label;split\n\na;cat;test\nb;dog;\n")
    assert rows == [(6, "a", "cat", "test"), (7, "b", "dog", "")]


def test_quoted_cells_hold_delimiters_quotes_and_line_breaks(read):
    rows = read('"my\nnote",video,label\n,"a,1","say ""hi""\nthen go"\n,b,5" nail\n')
    assert rows == [(3, "a,1", 'say "hi"\nthen go', ""), (5, "b", '5" nail', "")]


def test_ids_stay_text(read):
    ids = ["007", "NA", "-4wsuPCjDBc", "1e5", "null", "#1"]
    rows = read("video,label\n" + "".join(f"{name},{name}\n" for name in ids))
    assert [row[1:3] for row in rows] == [(name, name) for name in ids]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("video,label\na,cat\nb,cat,dog\n", "line 3: 'dog' is beyond .* 'label'"),
        ("video,label,,\nb,cat,dog,\n", "line 2: 'dog' is beyond"),
        ('video,label\na,cat\nb,"cat\nc,dog\n', 'line 3: a quote is not closed.*b,"cat'),
        ('video,label\na,"cat\nb,"dog"\n', "line 2: a quote is not closed"),
        ("T\nvideo,label,Label\n", "line 2: more than one column is named 'label'"),
        ("video,label,split,split\n", "more than one column is named 'split'"),
        ("Title\nvideo;class\na;cat\n", "no column 'label'. Line 2 has 'video', 'class'"),
        ("Title\nfile\tclass\n", "no column 'video', 'label'. Line 2 has 'file', 'class'"),
        ('{"video": "a", "label": "cat"}\n', "must be CSV or TSV"),
        ("\n \n", "is empty"),
        (b"\xef\xbb\xbfvideo,label\na,cat\n\xe9,dog\n", "line 3: byte 0xe9 .* Save it as UTF-8"),
        ("video,label\n".encode("utf-16"), "Save it as UTF-8"),
        (b"PK\x03\x04\x14\x00\x00\x00", "is binary"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(UserError, match=rf"The labels file \S+table.csv.*{message}"):
        read(content)


cells = st.text(st.sampled_from("a7é ,;\t\"'\n\r\\\u2028"), max_size=6)


@given(
    table=st.lists(st.tuples(cells, cells, cells), max_size=5),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "\ufeff", "Labels; by me, today\r\n\r\n"]),
)
def test_what_the_csv_module_writes_is_read_back(read, table, order, delimiter, quoting, above):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(
        [row[at] for at in order] for row in [("video", "label", "split"), *table]
    )
    stripped = [tuple(cell.strip() for cell in row) for row in table]
    assert [row[1:] for row in read(above + text.getvalue())] == list(filter(any, stripped))


@given(body=st.binary(max_size=20) | st.text('a,"\n\r ', max_size=20).map(str.encode))
def test_any_bytes_give_rows_in_order_or_a_user_error(read, body):
    try:
        lines = [row[0] for row in read(b"video,label\n" + body)]
    except UserError as error:
        assert "table.csv" in str(error)
    else:
        assert lines == sorted(set(lines) & set(range(2, 2 + len(body.splitlines()))))
