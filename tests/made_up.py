"""A made-up graph with real structure: where people work and whom they know follows from where they live."""

import random

PEOPLE, CITIES, FIRMS = 720, 24, 48
ODD_IDS = ["/m/027rn", "a b?#", "50%", "http://e.org/São_Paulo", "007"]


def town_facts():
    rng, facts = random.Random(0), set()
    for city in range(CITIES):
        facts.add((f"city{city}", "in_region", f"region{city % 4}"))
    for firm in range(FIRMS):
        facts.add((f"firm{firm}", "based_in", f"city{firm % CITIES}"))
    for person in range(PEOPLE):
        city = person % CITIES
        facts.add((f"person{person}", "lives_in", f"city{city}"))
        facts.add((f"person{person}", "works_at", f"firm{rng.randrange(city, FIRMS, CITIES)}"))
        for _ in range(3):
            facts.add((f"person{person}", "knows", f"person{rng.randrange(city, PEOPLE, CITIES)}"))
    facts.update((id, "lives_in", "city0") for id in ODD_IDS)
    return sorted(facts)


def write_rows(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_rows(path):
    return [tuple(line.split("\t")) for line in path.read_text(encoding="utf-8").splitlines()]


def write_town(folder):
    facts = town_facts()
    spare = [fact for fact in facts if fact[0].startswith("person") and fact[1] != "works_at"]
    hidden = random.Random(1).sample(spare, 400)
    write_rows(folder / "train.tsv", sorted(set(facts) - set(hidden)))
    write_rows(folder / "valid.tsv", hidden[:200])
    write_rows(folder / "test.tsv", hidden[200:])
    write_rows(
        folder / "labels.tsv", [("city0", "Zürich"), ("city1", "New York"), ("lives_in", "resides in")]
    )
    counts = {"person": PEOPLE, "city": CITIES, "firm": FIRMS}
    write_rows(folder / "types.tsv", [(f"{kind}{n}", kind) for kind in counts for n in range(counts[kind])])
    return folder
