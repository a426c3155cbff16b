"""What a column can stand for, and the names that people and exporters give it."""

import re
from dataclasses import dataclass

# Names in order of trust. Two columns whose names share a string are equally likely, so the user must choose.
Names = tuple[str, ...]


@dataclass(frozen=True)
class Schema:
    """The columns to look for in one kind of file."""

    content: str
    required: dict[str, Names]
    optional: dict[str, Names]
    mend: str  # how to say which column is which
    chosen: tuple[str, ...] = ()  # the user's own names or numbers for the required columns
    relation: str = ""  # of every row, where no column holds it

    @property
    def chosen_positions(self) -> list[int]:
        numbered = all(choice.isdecimal() for choice in self.chosen)
        return [int(choice) - 1 for choice in self.chosen] if numbered else []


def column_key(name: str) -> str:
    """A column's name less its case, spacing and punctuation, and less Neo4j's and Gremlin's additions."""
    name = name.casefold()
    if reserved := re.search(r":(start_id|end_id|id|type|label)\b", name):
        return reserved[0].replace("_", "")
    return re.sub(r":(string|int|long|bool|boolean)\b.*|[^\w~]|_", "", name)


def id_space(name: str) -> str:
    """Neo4j's `:START_ID(Gene)` says that the column's ids are those of genes."""
    space = re.search(r":(?:START|END)_ID\((.+)\)", name, re.IGNORECASE)
    return space[1].strip() if space else ""


def _joined(sides: str, endings: str) -> str:
    return " ".join(side + ending for side in sides.split() for ending in endings.split())


HEAD_SIDES = "head subject source src from start x node1 entity1"
TAIL_SIDES = "tail object target dst to end y node2 entity2"

FACTS = Schema(
    content="facts",
    required={
        "head": (
            ":startid ~from headid subjectid",
            "head subject node1 entity1 headentity subj",
            "sourceid srcid fromid startid xid node1id entity1id",
            "source src from sourcenode sourceentity fromnode startnode",
            "start sub e1 h s " + _joined(HEAD_SIDES, "name"),
        ),
        "relation": (
            ":type ~label predicate",
            "relation relationship",
            "relationid predicateid relationtype relationshiptype reltype edgetype metaedge rel pred",
            "type label edge edgelabel property interaction relationname",
            "r p",
        ),
        "tail": (
            ":endid ~to tailid objectid",
            "tail object node2 entity2 tailentity obj",
            "targetid dstid toid endid yid node2id entity2id",
            "target dst dest destination to targetnode targetentity tonode endnode",
            "end e2 t o " + _joined(TAIL_SIDES, "name"),
        ),
    },
    optional={
        "negated": ("negated", "isnegated negation"),
        "qualifier": ("qualifier",),
        "head type": tuple(_joined(HEAD_SIDES, "type category kind class").split()),
        "tail type": tuple(_joined(TAIL_SIDES, "type category kind class").split()),
        "head label": (*_joined(HEAD_SIDES, "name").split(), "headlabel subjectlabel node1label"),
        "tail label": (*_joined(TAIL_SIDES, "name").split(), "taillabel objectlabel node2label"),
    },
    mend="Say which are the head, relation and tail with --columns, by name or by number from 1. "
    "If no column holds the relation, name it after '=', as in gene,=causes,disease.",
)

ID_NAMES = (
    ":id ~id id",
    "identifier entityid nodeid relationid iri uri curie qid",
    "entity node relation item key code subject",
)

LABELS = Schema(
    content="labels",
    required={"id": ID_NAMES, "label": ("label", "name", "preflabel displayname entityname title", "text")},
    optional={},
    mend="Give the file a header with one column named id and one named label.",
)

TYPES = Schema(
    content="types",
    required={
        "id": ID_NAMES,
        "type": (":label ~label type types", "entitytype nodetype category categories class kind", "labels"),
    },
    optional={},
    mend="Give the file a header with one column named id and one named type.",
)
