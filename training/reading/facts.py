"""One file of facts, in any format."""

from dataclasses import replace
from pathlib import Path

from query2box.model.errors import InputError
from query2box.training.reading.columns import Column, tidy
from query2box.training.reading.headerless import check_headerless
from query2box.training.reading.obo import read_obo
from query2box.training.reading.options import ReadOptions
from query2box.training.reading.rdf import RDF_FORMATS, read_rdf
from query2box.training.reading.roles import FACTS, Schema, id_space
from query2box.training.reading.statements import Statements
from query2box.training.reading.tables import Table, read_table
from query2box.training.reading.text import plain_name

GRAPH_READERS = dict.fromkeys(RDF_FORMATS, read_rdf) | {".obo": read_obo}  # the formats that are no tables

YES = r"(?i)^(true|t|yes|y|1|1\.0|not|negated)$"
NO = r"(?i)^(false|f|no|n|0|0\.0|na|nan|none|null|)$"
NOT = r"(?i)(^|\|)not($|[| ])"  # as in HPO's annotations, or GO's "NOT|enables"


def read_statements(path: Path, options: ReadOptions, *, is_sample: bool = False) -> Statements:
    """In a sample of a graph, such as a valid file, rows that look out of place are to be expected."""
    if read := GRAPH_READERS.get(plain_name(path).suffix):
        statements = read(path, options.encoding)
    else:
        statements = _read_table_of_facts(path, options, is_sample)
    if not len(statements.columns["head"]):
        dropped = "; ".join(map(str, statements.source.dropped))
        cause = f" (dropped {dropped})" if dropped else ""
        raise InputError(f"{path}: the file holds no facts{cause}. Each needs a head, a relation and a tail.")
    return statements


def _read_table_of_facts(path: Path, options: ReadOptions, is_sample: bool) -> Statements:
    schema = fact_schema(options.columns)
    table = read_table(path, schema, options.encoding)
    if not table.layout.header:
        check_headerless(table, may_stop=not (schema.chosen or is_sample))
    if "negated" in table.columns:
        _drop_negated(table)
    if "qualifier" in table.columns:
        table.drop(table.columns.pop("qualifier").matches(NOT), "qualified by NOT")
    columns = table.kept_columns()
    if schema.relation:
        columns["relation"] = Column.constant(schema.relation, len(columns["head"]))
        table.note(f"every row was given the relation {schema.relation}")
    for side in ("head", "tail"):
        if space := id_space(table.source.columns[side]):
            columns[f"{side} type"] = Column.constant(space, len(columns[side]))
    return Statements(table.source, columns)


def fact_schema(columns: str | None) -> Schema:
    if columns is None:
        return FACTS
    names = tuple(map(tidy, columns.split(",")))
    if (
        len(names) != 3
        or len(set(names) - {"", "="}) != 3
        or any(name.isdecimal() and not int(name) for name in names)
    ):
        raise InputError(
            f"--columns {columns}: give three different columns for the head, relation and tail, "
            "by name (from,kind,to), by number from 1 (1,3,2), or with one relation for all (from,=knows,to)."
        )
    if names[1].startswith("="):
        ends = {side: FACTS.required[side] for side in ("head", "tail")}
        return replace(FACTS, required=ends, chosen=names[::2], relation=tidy(names[1][1:]))
    return replace(FACTS, chosen=names)


def _drop_negated(table: Table) -> None:
    column = table.columns.pop("negated")
    negated = column.matches(YES)
    unclear = table.kept & ~negated & ~column.matches(NO)
    if unclear.any():
        row = int(unclear.argmax())
        raise table.error(row, f"negated is {column.text(row)!r}. Write true or false, or leave it empty.")
    table.drop(negated, "negated")
