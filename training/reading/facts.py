"""One file of facts, in any format."""

from dataclasses import replace
from pathlib import Path

from query2box.model.errors import InputError
from query2box.training.reading.columns import Column
from query2box.training.reading.headerless import check_headerless
from query2box.training.reading.options import ReadOptions
from query2box.training.reading.rdf import RDF_FORMATS, read_rdf
from query2box.training.reading.roles import FACTS, Schema, id_space
from query2box.training.reading.statements import Statements
from query2box.training.reading.tables import Table, read_table
from query2box.training.reading.text import plain_name

YES = r"(?i)^(true|t|yes|y|1|1\.0|not|negated)$"
NO = r"(?i)^(false|f|no|n|0|0\.0|na|nan|none|null|)$"


def read_statements(path: Path, options: ReadOptions, *, is_sample: bool = False) -> Statements:
    """In a sample of a graph, such as a valid file, rows that look out of place are to be expected."""
    if rdf_format := RDF_FORMATS.get(plain_name(path).suffix):
        statements = read_rdf(path, rdf_format, options.encoding)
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
    columns = table.kept_columns()
    for side in ("head", "tail"):
        if space := id_space(table.source.columns[side]):
            columns[f"{side} type"] = Column.constant(space, len(columns[side]))
    return Statements(table.source, columns)


def fact_schema(columns: str | None) -> Schema:
    if columns is None:
        return FACTS
    schema = replace(FACTS, chosen=tuple(name.strip() for name in columns.split(",")))
    if len(schema.chosen) != 3 or len(set(schema.chosen) - {""}) != 3 or -1 in schema.chosen_positions:
        raise InputError(
            f"--columns {columns}: give three different columns for the head, relation and tail, "
            "by name (from,kind,to) or by number from 1 (1,3,2)."
        )
    return schema


def _drop_negated(table: Table) -> None:
    column = table.columns.pop("negated")
    negated = column.matches(YES)
    unclear = table.kept & ~negated & ~column.matches(NO)
    if unclear.any():
        row = int(unclear.argmax())
        raise table.error(row, f"negated is {column.text(row)!r}. Write true or false, or leave it empty.")
    table.drop(negated, "negated")
