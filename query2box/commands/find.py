"""`query2box find`: the ids that a query needs."""

from typing import Annotated

from typer import Argument, Option

from query2box.commands.options import Model
from query2box.model.errors import NotFoundError, quoted


def find(
    model: Model,
    words: Annotated[list[str] | None, Argument(help="An id or a label, or part of one.")] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="At most this many entities.")] = 10,
) -> None:
    """Look entities up by name, forgiving typos. With no name, list the relations."""
    from query2box.api.tables import text_table
    from query2box.model.catalog import Catalog
    from query2box.model.folder import load_model

    catalog, name = Catalog(load_model(model)), " ".join(words or []).strip()
    if not name:
        rows = [
            each.model_dump(include={"id", "label", "facts"}) for each in catalog.find_relations().relations
        ]
    elif entities := catalog.find_entities(name, limit).entities:
        details = (catalog.entity(each.id, limit=0) for each in entities)
        rows = [
            {
                "id": each.id,
                "label": each.label,
                "types": ", ".join(each.types) or None,
                "facts": each.fact_count,
            }
            for each in details
        ]
    else:
        raise NotFoundError("unknown_entity", f"No id or label is like {quoted(name)}. Try fewer words.")
    print(*text_table(rows), sep="\n")
