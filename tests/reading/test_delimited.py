import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.reading.results import dropped_from, facts_of, refusal_of, report_of

FACTS = [("Ada", "knows", "Bo"), ("Bo", "knows", "Cy")]
names = st.text("ab7 ,;|\"'#\\é", min_size=1, max_size=6).filter(lambda name: name == name.strip())
graphs = st.lists(st.tuples(names, names, names), min_size=1, max_size=5)
seeded = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@seeded
@given(graphs, st.sampled_from("\t,;|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_what_an_exporter_writes_is_read_back(save, facts, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("head", "relation", "tail"), *facts])
    assert facts_of(save(text.getvalue())) == sorted(set(facts))


@pytest.mark.parametrize(
    "text",
    [
        "Ada knows Bo\nBo  knows Cy\n",
        "Ada,knows,Bo,\nBo,knows,Cy,,\n",
        ",Ada,knows,Bo\n,Bo,knows,Cy\n",
        'Ada, "knows", Bo\n  \nBo\xa0, knows, Cy\n',
        "# who knows whom\n\nAda\tknows\tBo\nBo\tknows\tCy",
        '#about: "people"\n"head"\t"relation"\t"tail"\n"Ada"\t"knows"\t"Bo"\n"Bo"\t"knows"\t"Cy"\n',
        "sep=;\nAda;knows;Bo\nBo;knows;Cy\n",
        "Exported,2024-01-05\nfrom,type,to\nAda,knows,Bo\nfrom,type,to\nBo,knows,Cy\n",
        "| head | relation | tail |\n|---|---|---|\n| Ada | knows | Bo |\n| Bo | knows | Cy |\n",
        ',head,relation,tail,note\n0,Ada,knows,Bo,"a, b,\nc, d, e"\n1,Bo,knows,Cy,\n',
    ],
)
def test_untidy_tables_give_the_same_facts(save, text):
    assert facts_of(save(text)) == FACTS


@pytest.mark.parametrize(
    "rows",
    [
        [('"Heroes"', "is_a", "song"), ("Low", "is_a", "album")],
        [('"Heroes', "is_a", "song"), ("single", "is_a", '12"')],
        [('"Weird Al" Yankovic', "is_a", "singer"), ("x", "is_a", '"a, b"')],
    ],
)
def test_quotes_in_a_tsv_are_part_of_names_unless_an_exporter_wrote_them(save, rows):
    assert facts_of(save("".join("\t".join(row) + "\n" for row in rows))) == rows


@pytest.mark.parametrize("rest", ["Bo,knows,Cy\n", '12" single,is_a,format\n', '12",is_a,size\n'])
def test_a_stray_quote_in_a_csv_swallows_no_rows(save, rest):
    assert "line 2: a quote opens" in refusal_of(save(f'Ada,knows,Bo\n"Heroes,is_a,song\n{rest}'))


def test_one_bad_quote_in_a_quoted_tsv_does_not_put_quotes_in_every_id(save):
    as_r_writes = '"head"\t"relation"\t"tail"\n"Low"\t"is_a"\t"12\\" single"\n'
    assert "line 2: a quote opens" in refusal_of(save(as_r_writes))


@pytest.mark.parametrize("separator", ["\t", ","])
def test_breaks_inside_an_id_become_spaces(save, separator):
    text = 'Ada|knows|"Bo\r\nJones"\r\nAda|knows|"Cy\tLee"\r\n'.replace("|", separator)
    assert facts_of(save(text)) == [("Ada", "knows", "Bo Jones"), ("Ada", "knows", "Cy Lee")]


def test_accents_are_one_id_however_they_are_stored(save):
    assert facts_of(save("Zoe\u0308,knows,Bo\nZo\xeb,knows,Bo\n")) == [("Zo\xeb", "knows", "Bo")]


@pytest.mark.parametrize("good_row", ["Ada,knows,Bo\n", 'Ada,knows,"Bo"\n'])
def test_every_dropped_row_is_counted_and_located(save, good_row):
    report = report_of(save("Staff\nhead,relation,tail\n" + good_row * 200 + "\nAda,,Bo\nAda,knows,\n,,\n"))
    assert dropped_from(report) == {"title above the table": 1, "blank": 2, "no relation": 1, "no tail": 1}
    assert [dropped.first for dropped in report.sources["train"].dropped] == [
        f"line {line}" for line in (1, 203, 204, 205)
    ]
    assert report.sources["train"].rows == 5 + report.duplicates + report.facts


@pytest.mark.parametrize(("row", "found"), [("Ada\tknows", 2), ("Ada\tknows\tBo\tCy", 4)])
@pytest.mark.parametrize("rows_above", [0, 500])
def test_a_ragged_row_is_located(save, row, found, rows_above):
    good = "Ada\tknows\tBo\n"
    message = refusal_of(save(f"{good * rows_above}{row}\n{good * 2}"))
    assert f"line {rows_above + 1}: expected 3 columns, found {found}" in message


def test_a_header_alone_is_no_graph(save):
    assert "holds no facts" in refusal_of(save("head,relation,tail\n"))
