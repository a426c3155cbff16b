"""The steps that compute the boxes of many DNF branches, with each shared subquery as one step."""

from collections.abc import Iterable
from typing import NamedTuple

from query2box.model.query import Anchor, Intersection, Projection, Query, ordered

ANCHOR, PROJECT, INTERSECT = range(3)

# (ANCHOR, entity), (PROJECT, relation, input) or (INTERSECT, how many inputs, *inputs).
# An input is the number of an earlier step.
Step = tuple[int, ...]


class Plan(NamedTuple):
    steps: list[Step]
    outputs: list[int]  # for each branch, the step that gives its box

    def stages(self) -> list[list[int]]:
        """Groups of like steps, each of which needs only earlier groups, and so can run as one."""
        heights: list[int] = []
        groups: dict[tuple[int, int, int], list[int]] = {}
        for number, (kind, _, *inputs) in enumerate(self.steps):
            heights.append(max((heights[source] + 1 for source in inputs), default=0))
            groups.setdefault((heights[-1], kind, len(inputs)), []).append(number)
        return [groups[key] for key in sorted(groups)]


def plan_boxes(branches: Iterable[Query]) -> Plan:
    numbers: dict[Step, int] = {}
    outputs = [_add(branch, numbers) for branch in branches]
    return Plan(list(numbers), outputs)


def _add(query: Query, numbers: dict[Step, int]) -> int:
    step: Step
    if isinstance(query, Projection):
        step = PROJECT, query.relation, _add(query.input, numbers)
    elif isinstance(query, Anchor):
        step = ANCHOR, query.entity
    elif isinstance(query, Intersection):
        step = INTERSECT, len(query.inputs), *[_add(source, numbers) for source in ordered(query.inputs)]
    else:
        raise ValueError(f"A DNF branch holds no {type(query).__name__}.")
    return numbers.setdefault(step, len(numbers))
