"""Random SPARQL, as text, over a few entities and relations."""

from itertools import count

from tests.app.untrained import RELATIONS

BASE = "http://base.test/"
# Each id, and how SPARQL writes it.
WRITTEN = {id: f"<{id}>" for id in ["http://e.org/São_Paulo", "http://e.org/a%20b", "urn:x:1", "/m/027rn"]}
WRITTEN |= {
    "a b?#": "<a%20b%3F%23>",
    "50%": "<50%25>",
    "Re: x": "<Re%3A%20x>",
    "007": ":007",
    "a.b": r":a\.b",
}


class Writer:
    def __init__(self, random):
        self.random, self._numbers = random, count()

    def entity(self):
        return self.random.choice(list(WRITTEN.values()))

    def path(self, depth=2):
        kind = self.random.random() if depth else 1
        if kind < 0.24:
            return f"({self.path(depth - 1)}{'/' if kind < 0.12 else '|'}{self.path(depth - 1)})"
        if kind < 0.45:
            return f"^({self.path(depth - 1)})"
        return self.random.choice(["<{}>", ":{}", "^:{}"]).format(self.random.choice(RELATIONS))

    def link(self, one, other):
        one, other = self.random.sample([one, other], 2)
        return f"{one} {self.path()} {other} ."

    def values(self, variable):
        ids = [self.entity() for _ in range(self.random.choice([0, 1, 2, 3, 4, 5, 6]))]
        if self.random.random() < 0.3:
            return f"VALUES ({variable}) {{ {' '.join(f'({id})' for id in ids)} }}"
        return f"VALUES {variable} {{ {' '.join(ids)} }}"

    def tree(self, variable, depth=3, negations=("MINUS", "FILTER NOT EXISTS")):
        """Within the subset."""
        random, fresh = self.random, f"?v{next(self._numbers)}"

        def inner(variable=variable, negations=negations):
            return self.tree(variable, depth - 1, negations)

        match random.randrange(11) if depth else random.randrange(3):
            case 0 | 1:
                return self.link(variable, self.entity())
            case 2:
                return self.values(variable)
            case 3 | 4:
                return f"{inner(fresh)} {self.link(variable, fresh)}"
            case 5:
                return f"{{ {inner()} }} {inner()}"
            case 6:
                return f"{{ {inner()} }} UNION {{ {inner()} }}"
            case 7:
                links = self.link(variable, fresh), self.link(variable, fresh)
                return f"{inner(fresh)} {{ {links[0]} }} UNION {{ {links[1]} }}"
            case 8:
                return f"{variable} {self.path()} [ {self.path()} {self.entity()} ] ; {self.path()} [] ."
            case _:
                negation = random.choice(negations)
                within = negations if negation == "MINUS" else [negation]
                removed = self.link(variable, fresh) if random.random() < 0.2 else inner(negations=within)
                return f"{inner()} {negation} {{ {removed} }}"

    def tangle(self, depth=2):
        """Three variables, used anyhow: many of these are outside the subset."""
        random, parts = self.random, []
        for _ in range(random.randint(1, 3)):
            one, other = random.choices(["?x", "?y", "?z"], [5, 3, 1], k=2)
            match random.randrange(9 if depth else 5):
                case 0 | 1:
                    parts.append(self.link(one, self.entity()))
                case 2 | 3:
                    parts.append(self.link(one, other if other != one else "[]"))
                case 4:
                    parts.append(self.values(one))
                case 5:
                    parts.append(f"{{ {self.tangle(depth - 1)} }} UNION {{ {self.tangle(depth - 1)} }}")
                case kind:
                    parts.append(
                        f"{['', 'MINUS', 'FILTER NOT EXISTS'][kind - 6]} {{ {self.tangle(depth - 1)} }}"
                    )
        return " ".join(parts)

    def select(self, patterns):
        after = self.values("?x") if self.random.random() < 0.1 else ""
        return f"PREFIX : <> SELECT DISTINCT ?x WHERE {{ {patterns} }} {after}"
