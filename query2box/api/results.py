"""The reply to a query, as Python users meet it."""

from collections.abc import Iterable, Iterator
from html import escape
from typing import TYPE_CHECKING

from query2box.api.tables import Row, displayed, text_table
from query2box.model.replies import Answer, QueryResult

if TYPE_CHECKING:
    import pandas

COLUMNS = ["id", "label", "known", "probability", "distance"]
_SHOWN = 50  # rows, in a notebook or at the prompt


class Result(QueryResult):
    """Every field of the service's reply. It is also a sequence of its answers."""

    @property
    def ids(self) -> list[str]:
        return [answer.id for answer in self.answers]

    @property
    def columns(self) -> list[str]:
        """The usual ones, and whatever the method or `explain` adds."""
        extras = "score", "branch", "evidence"
        return [*COLUMNS, *(name for name in extras if any(getattr(a, name) is not None for a in self))]

    def rows(self) -> list[Row]:
        """A dictionary for each answer, which any data frame library can take."""
        return list(self.model_dump(include={"answers"})["answers"])

    def to_pandas(self) -> "pandas.DataFrame":
        try:
            import pandas
        except ModuleNotFoundError as error:
            error.add_note("Run `pip install pandas`, or call rows() for plain dictionaries.")
            raise
        frame = pandas.DataFrame(self.rows(), columns=self.columns)
        return frame.astype({"known": bool, "probability": float, "distance": float})

    def summary(self) -> str:
        count, known = len(self), sum(answer.known for answer in self)
        answers = f"{count:,} answer{'s' * (count != 1)} by method '{self.method}'"
        kinds = f": {known:,} known and {count - known:,} predicted" if self.method != "exact" else ""
        unlisted = self.known_total - known
        left_out = f" Known answers not listed: {unlisted:,}." * (unlisted > 0)
        if self.truncated:
            left_out += " Raise top_k to see the rest."
        elif unlisted > 0 and 0 < known < count:
            left_out += " Method 'beam' puts them before any guess."
        return f"{answers}{kinds}.{left_out}"

    def __len__(self) -> int:
        return len(self.answers)

    def __iter__(self) -> Iterator[Answer]:  # type: ignore[override]  # pydantic's own yields the fields
        return iter(self.answers)

    def __getitem__(self, position: int) -> Answer:
        return self.answers[position]

    def __repr__(self) -> str:
        rows, caption = self._preview()
        return "\n".join([*text_table(rows), caption])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        rows, caption = self._preview()
        header, *body = zip(*displayed(rows), strict=True) if rows else [()]
        head, cells = _html_row("th", header), "".join(_html_row("td", row) for row in body)
        # These classes keep a notebook from setting a label with dollar signs as mathematics.
        table = f"<table><thead>{head}</thead><tbody>{cells}</tbody></table>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}<p>{escape(caption)}</p></div>'

    def _preview(self) -> tuple[list[Row], str]:
        more = f" The first {_SHOWN} are shown." if len(self) > _SHOWN else ""
        return [answer.model_dump() for answer in self.answers[:_SHOWN]], self.summary() + more


def _html_row(tag: str, cells: Iterable[str]) -> str:
    return (
        "<tr>"
        + "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
        + "</tr>"
    )
