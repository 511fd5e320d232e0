import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_tagger.errors import StreamTaggerError
from stream_tagger.files import tables
from tests.files.reading import read, turns


def test_whispers_tsv_has_milliseconds_and_no_quoting():
    content = 'start\tend\ttext\n0\t1200\t"Is it blue?\n1300\t2000\tTwice.\n2100\t2900\tOr red?"\n'
    assert [(event.text, event.end) for event in read("a.tsv", content).events] == [
        ('"Is it blue?', 1.2),
        ("Twice.", 2),
        ('Or red?"', 2.9),
    ]


@pytest.mark.parametrize(
    ("content", "end"),
    [
        ("start\tend\ttext\n0\t2\thello there", 2),
        ('start,end,text\n0,2400," hello there"', 2.4),
        ("start,end,text\n500.0,2400.0,hello there", 2.4),
        ("start,end,text\n3600,3604,hello there", 3604),
        ("Start (ms),End (ms),text\n0,20,hello there", 0.02),
        ("begin,stop,sentence\n0:01,1:02.5,hello there", 62.5),
    ],
)
def test_the_unit_of_time(content, end):
    assert [event.end for event in read("a.csv", content).events] == [end]


@pytest.mark.parametrize("second_quote", ["", 'Bo,bye"\n'])
def test_an_unmatched_quote_costs_only_its_row(second_quote):
    rows = [("Bo", f"line {n}") for n in range(1000 if not second_quote else 1)]
    content = 'speaker,text\nAnn,"open\n' + "".join(f"{s},{t}\n" for s, t in rows) + second_quote
    outcome = read("a.csv", content)
    assert outcome.turns[: len(rows)] == rows
    assert outcome.refusals == [(2, "a quotation mark is unmatched")]


def test_a_quote_in_an_unquoted_tsv_is_speech():
    content = 'speaker\ttext\nAnn\t"Is it\nBo\t"No" he said\nAnn\tblue?"\n'
    assert turns("a.tsv", content) == [("Ann", '"Is it'), ("Bo", '"No" he said'), ("Ann", 'blue?"')]


@given(
    st.lists(
        st.lists(st.sampled_from(["yes", ", ", '"', "\n", "; ", " é"]), min_size=1), min_size=1
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_spreadsheet_writes_is_read_back(parts, delimiter, quoting):
    rows, text = [("Ann", f"a{''.join(words)}z") for words in parts], io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("speaker", "text"), *rows])
    assert turns("a.csv", text.getvalue()) == rows


def test_the_likeliest_name_wins_and_other_columns_are_handed_through():
    content = (
        "Call ID,Role,Speaker Name,Content,Dialogue Act,Group,Split,Answer\n1,a,Ann,hi,b,c,d,e"
    )
    assert [row for _, row in tables.rows(io.StringIO(content))] == [
        {"conversation_id": "1", "role": "a", "speaker": "Ann", "text": "hi", "act": "b"}
        | {"group": "c", "split": "d", "answer": "e"}
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Transcript\nwho,said\na,b", "no header row"),
        ("text,Text\na,b", "two `text` columns"),
        ("speaker,utterance,transcript\na,b,c", "two `text` columns"),
    ],
)
def test_a_header_that_does_not_show_the_text_is_refused(content, cause):
    with pytest.raises(StreamTaggerError, match=cause):
        read("a.csv", content)
