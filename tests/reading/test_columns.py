import pyarrow as pa
import pytest

from query2box.training.reading.graph import read_facts, read_graph
from tests.reading.results import dropped_from, facts_of, labels_of, refusal_of, report_of, types_of

FACT = [("Ada", "knows", "Bo")]
CHAIN = "".join(f"p{number},knows,p{number + 1}\n" for number in range(30))


@pytest.mark.parametrize(
    "text",
    [
        "TAIL,Head ,Relation\nBo,Ada,knows",
        "Source Node,Edge Type,Target Node\nAda,knows,Bo",
        "~id,~from,~to,~label,weight:Double\ne1,Ada,Bo,knows,1",
        "person:START_ID,type,:END_ID,:TYPE\nAda,old,Bo,knows",
        "id,node1,label,node2\ne1,Ada,knows,Bo",
        "subject,predicate,object,relation,source\nAda,knows,Bo,RO:1,census",
        "source,target,relation,source_id\nAda,Bo,knows,doc7",
    ],
)
def test_usual_headers_are_recognised(save, text):
    assert facts_of(save(text)) == FACT


def test_rival_columns_are_not_guessed_between(save):
    path = save("Source,Target,Type,Label\nAda,Bo,Directed,knows")
    assert "'Type' or 'Label'" in refusal_of(path)
    assert facts_of(path, columns="source, label, target") == facts_of(path, columns="1,4,2") == FACT


@pytest.mark.parametrize(
    ("columns", "words"),
    [("a,b", "three"), ("a,a,b", "three"), ("0,1,2", "from 1"), ("1,2,9", "no column 9"), ("a,b,x", "'c'")],
)
def test_a_mistake_in_columns_is_explained(save, columns, words):
    assert words in refusal_of(save("a,b,c\nAda,knows,Bo"), columns=columns)


@pytest.mark.parametrize(("header", "body"), [("who,how,whom", CHAIN), ("who,relation,whom", "Ada,knows,Bo")])
def test_an_unknown_header_does_not_become_a_fact(save, header, body):
    path = save(f"{header}\n{body}")
    assert f"--columns '{header}'" in refusal_of(path)
    assert len(facts_of(path, columns=header)) + 1 == len(facts_of(path, columns="1,2,3"))


def test_a_first_row_that_cannot_be_judged_is_pointed_out(save):
    assert "read as a fact" in report_of(save("who,how,whom\nAda,knows,Bo")).sources["train"].notes[0]


def test_a_first_fact_with_a_relation_of_its_own_is_a_fact(save):
    assert report_of(save(f"p3,owns,cat\n{CHAIN}")).facts == 31
    assert report_of(save(f"Ada,owns,cat\n{CHAIN}Bo,feeds,dog\n")).facts == 32


def test_a_valid_file_may_start_with_a_rare_fact(save, tmp_path):
    save(CHAIN.replace("p", "q"), "train.csv")
    save(f"Ada,owns,cat\n{CHAIN}", "valid.csv")
    assert report_of(tmp_path).valid_facts == 31


def test_facts_above_a_header_are_not_taken_for_titles(save):
    path = save("Ada,knows,Bo\nhead,relation,tail\nZed,knows,Bo")
    assert "line 1: this looks like a row" in refusal_of(path)
    assert len(facts_of(path, columns="1,2,3")) == 3


def test_a_relation_in_the_last_column_is_noticed(save):
    path = save("".join(f"drug{number},disease{number},treats\n" for number in range(30)) * 2)
    assert "--columns 1,3,2" in refusal_of(path)
    assert facts_of(path, columns="1,3,2")[0] == ("drug0", "treats", "disease0")


def test_a_negated_row_is_no_fact(save):
    text = "subject,predicate,object,negated\nAda,knows,Bo,\nAda,knows,Cy,True\nAda,knows,Bo,false\n"
    assert facts_of(save(text)) == FACT
    assert dropped_from(report_of(save(text))) == {"negated": 1}
    assert "line 5: negated is 'maybe'" in refusal_of(save(text + "Bo,knows,Cy,maybe"))


@pytest.mark.parametrize("columns", ["who,=knows,whom", "1,=knows,3"])
def test_a_row_qualified_by_not_is_no_fact(save, columns):
    path = save("#version: 1\nwho\tqualifier\twhom\nAda\tnotably\tBo\nAda\tNOT\tCy\nAda\tNOT|well\tDi\n")
    assert facts_of(path, columns=columns) == FACT
    assert dropped_from(report_of(path, columns=columns))["qualified by NOT"] == 2


def test_a_list_of_pairs_is_given_its_relation(save):
    path = save("who,whom\nAda,Bo\n")
    assert "after '='" in refusal_of(path)
    assert facts_of(path, columns="who,=knows,whom") == FACT
    assert "read as a fact" in report_of(path, columns="1,=knows,2").sources["train"].notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "x_id,x_type,relation,y_id,y_type\n7157,gene,causes,7157,disease\n672,gene,causes,7157,disease",
        ":START_ID(gene),:TYPE,:END_ID(disease)\n7157,causes,7157\n672,causes,7157",
    ],
)
def test_one_id_with_two_types_is_two_entities(save, text):
    dataset, report = read_graph(save(text))
    assert types_of(dataset.entities) == {"672": ["gene"], "disease:7157": ["disease"], "gene:7157": ["gene"]}
    assert (report.self_loops, report.ids_told_apart_by_type.count) == (0, 2)


def test_rows_that_agree_on_a_type_mean_one_entity(save):
    text = "head,head_type,relation,tail\n1,Gene,r,a\n1,gene,r,b\n1,Protein|Gene,r,c\n1,,r,d"
    assert {head for head, _, _ in facts_of(save(text))} == {"1"}


def test_new_facts_spell_typed_ids_as_the_model_does(save):
    path = save("head,head_type,relation,tail,tail_type\n7157,gene,binds,672,gene")
    facts = read_facts(path, entity_ids=pa.array(["672", "disease:7157", "gene:7157"], pa.large_string()))
    assert facts.to_pylist() == [{"head": "gene:7157", "relation": "binds", "tail": "672"}]


def test_name_columns_give_labels(save):
    dataset, _ = read_graph(save("x_id,x_name,relation,y_id,y_name\n1,Ada,knows,2,Bo"))
    assert labels_of(dataset.entities) == {"1": "Ada", "2": "Bo"}
