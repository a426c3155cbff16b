"""Every test also fails on an error in the browser's log, or on a request to another host."""

import ast
import csv
import dataclasses
import json
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from benchmarks.running_service import running_service
from query2box.model.folder import load_model, save_model
from query2box.model.vocabulary import Vocabulary
from tests.app.browser import Console, chromium
from tests.app.exchanges import ENTITY, HOP

pytestmark = pytest.mark.slow

KEY = "open-sesame"
MARKUP = '<img src=x onerror="document.title=1">'
FORMULAS = {"city1": "=1+1", "city2": "@SUM(A1)", "city3": "-2+3", "city4": "+1", "city5": " =1+1"}
LABELS = {"city0": MARKUP, "lives_in": f"in {MARKUP}", "city6": 'São "Paulo",\nSP', **FORMULAS}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def entity(id):
    return {"op": "entity", "id": id}


def hop(input, relation, **inverse):
    return {"op": "project", "relation": relation, **inverse, "input": input}


def ids(reply):
    return [answer["id"] for answer in reply["answers"]]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def odd_service(model_folder, tmp_path_factory):
    """It needs a key, and its labels and types look like markup and formulas."""

    def relabelled(vocabulary):
        names = list(vocabulary.ids)
        labels = [LABELS.get(id, "") for id in names]
        return Vocabulary.build(vocabulary.kind, names, labels, [[MARKUP]] * len(names))

    model, folder = load_model(model_folder), tmp_path_factory.mktemp("odd") / "model"
    names = {"entities": relabelled(model.entities), "relations": relabelled(model.relations)}
    save_model(dataclasses.replace(model, **names), folder)
    with running_service(folder, QUERY2BOX_API_KEYS=KEY) as service:
        yield service


@pytest.fixture
def visit(browser):
    consoles = []

    def visit(service, refusals=(), **device):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **device)
        consoles.append(console := Console(context.new_page(), service.url, refusals))
        console.open()
        return console

    yield visit
    for console in consoles:
        console.page.context.close()
        assert not console.faults


@pytest.fixture(scope="module")
def plain_service(model_folder):
    with running_service(model_folder) as service:
        yield service


@pytest.fixture
def console(visit, plain_service):
    return visit(plain_service)


@pytest.fixture
def odd_console(visit, odd_service):
    console = visit(odd_service, refusals={401})
    console.enter_key(KEY)
    return console


def test_search_build_run_evidence_and_an_error(console, plain_service):
    page = console.page
    console.pick("Entity", "zurih", "Zürich")
    console.pick("Relation", "", "resides in backwards")
    console.pick("Relation", "works", "works at")
    console.press("Run")
    request = {"query": hop(HOP, "works_at"), "method": "beam"}
    assert console.request() == request
    expect(page.locator(".node .name")).to_have_text(["Zürich", "resides in", "works at"])

    reply = plain_service.http.post("/query", json={**request, "explain": True}).json()
    answers = reply["answers"]
    assert console.listed() == ids(reply)
    statuses = ["known" if answer["known"] else "predicted" for answer in answers]
    assert set(statuses) == {"known", "predicted"}
    expect(console.answers.locator(".badge")).to_have_text(statuses)
    for text, answer in zip(console.answers.locator(".chance").all_inner_texts(), answers, strict=True):
        assert int(text.strip("<>%")) == pytest.approx(100 * answer["probability"], abs=1)

    for row, answer in (console.answers.first, answers[0]), (console.answers.last, answers[-1]):
        row.get_by_role("button", name="Evidence").click()
        facts = row.get_by_role("list", name="Facts")
        expect(facts.get_by_role("listitem")).to_have_count(2)
        expect(facts).to_contain_text("resides in")
        expect(facts.get_by_role("link", name=answer["label"], exact=True)).to_be_visible()
        assert (facts.get_by_text("predicted").count() == 0) == answer["known"]

    console.refusals = {422}
    console.press("JSON")
    page.get_by_role("textbox", name="Request").fill(json.dumps({"query": hop(entity("regoin1"), "knows")}))
    console.press("Run this request")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'region1'?")
    expect(page.locator(".node.faulty")).to_contain_text("regoin1")
    page.go_back()
    expect(console.answers).to_have_count(10)


def test_the_keyboard_alone_builds_a_query_and_opens_its_evidence(console):
    page, keyboard = console.page, console.page.keyboard

    def enter(text):
        keyboard.type(text)
        with page.expect_response("**/console/steps"):
            keyboard.press("Enter")
        console.settle()

    def tab_to(target, key="Tab"):
        for _ in range(30):
            keyboard.press(key)
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"{key} never reaches {target}.")

    enter("new york")
    enter("based")
    tab_to(page.get_by_role("button", name="Or", exact=True), "Shift+Tab")
    keyboard.press("Enter")
    enter("firm7")
    inputs = [hop(entity("city1"), "based_in", inverse=True), entity("firm7")]
    assert console.request()["query"] == {"op": "union", "inputs": inputs}

    tab_to(page.get_by_role("radio", name="Beam"))
    keyboard.press("ArrowLeft")
    expect(console.answers).to_have_count(3)
    assert console.listed() == ["firm1", "firm25", "firm7"]
    tab_to(page.get_by_role("button", name="Evidence for firm1"))
    keyboard.press("Enter")
    expect(page.get_by_role("list", name="Facts")).to_contain_text("firm1 based in New York")

    keyboard.press("/")
    keyboard.type("zurich")
    keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Zürich")


def test_branches_come_and_go(console):
    page, colleagues = console.page, hop(entity("firm0"), "works_at", inverse=True)
    console.open_request(HOP, top_k=1000, method="exact")
    residents = set(console.listed())
    console.open_request(colleagues, top_k=1000, method="exact")
    staff = set(console.listed())

    for label, expected in (
        ("And", residents & staff),
        ("Or", residents | staff),
        ("But not", residents - staff),
    ):
        console.open_request(HOP, top_k=1000, method="exact")
        console.press(label)
        console.pick("Entity", "firm0", "firm0")
        console.pick("Relation", "", "works at backwards")
        assert set(console.listed()) == expected

    page.get_by_role("button", name="entity firm0").click()
    console.settle()
    console.press("Remove")
    assert console.request()["query"] == HOP
    console.press("Reverse")
    assert console.request()["query"] == hop(ENTITY, "lives_in")


def test_a_like_branch_takes_the_same_hop_and_the_query_goes_on_from_the_junction(console):
    either = {"op": "union", "inputs": [HOP, hop(entity("city1"), "lives_in", inverse=True)]}
    console.open_request(HOP)
    console.press("Or")
    console.pick("Entity", "city1", "New York")
    expect(console.page.locator(".node.union")).to_have_attribute("aria-pressed", "true")
    console.press("entity Zürich")
    console.press("Go on from the junction")
    console.pick("Relation", "works", "works at")
    assert console.request()["query"] == hop(either, "works_at")
    console.press("or")
    console.press("Remove last branch")
    assert console.request()["query"] == hop(HOP, "works_at")


def test_known_answers_beyond_the_list_are_counted_and_a_click_away(console, plain_service):
    total = plain_service.http.post("/query", json={"query": HOP}).json()["known_total"]
    console.open_request(HOP, method="beam")
    expect(console.page.locator(".tally")).to_contain_text(f"10 of {total} known")
    console.press("List every known answer", "link")
    expect(console.answers).to_have_count(total)
    console.page.go_back()
    console.press("Show predictions", "link")
    expect(console.answers.locator(".badge")).to_have_text(["predicted"] * 10)


def test_each_method_and_option_lists_what_the_service_answers(console, plain_service):
    def check(**options):
        assert console.request() == {"query": HOP, **options}
        assert console.listed() == ids(plain_service.http.post("/query", json=console.request()).json())

    console.open_request(HOP, types=["person"])
    console.press('types: ["person"]')
    check()
    console.page.get_by_label("How many answers").select_option("Likely set")
    check(radius="auto")
    console.press("Beam", "radio")
    console.press("Only predicted", "checkbox")
    check(method="beam", exclude_known=True)
    console.press("Exact", "radio")
    console.page.get_by_label("How many answers").select_option("Top 25")
    check(method="exact", top_k=25)


def test_every_example_has_answers(console):
    addresses = console.page.locator(".example").evaluate_all("links => links.map(link => link.hash)")
    assert len(addresses) >= 5
    for address in addresses:
        console.open(address[1:])
        assert console.listed()


def test_an_entitys_page_pages_through_its_facts(console, plain_service):
    page = console.page
    groups = plain_service.http.get("/entities/city0?limit=1000").json()["facts"]
    [residents] = [group["entities"] for group in groups if group["relation"] == "lives_in"]
    console.open("entity=city0")
    group = page.locator(".group", has_text="resides in")
    group.get_by_role("button", name="more").click()
    expect(group.locator(".links a")).to_have_count(len(residents))
    console.press("a b?#", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("a b?#")
    console.press("Predict: works at", "link")
    expect(console.answers).to_have_count(10)
    assert console.request()["query"] == hop(entity("a b?#"), "works_at")


def test_the_models_page_shows_its_accuracy_and_curves(console, plain_service, model_folder):
    box = plain_service.http.get("/model").json()["validation"]
    console.press("Model", "link")
    console.press("Hits@3", "radio")
    figures = console.page.get_by_role("row", name="Mean").locator(".figure").all_inner_texts()
    expected = [100 * table["mean"]["hits3"] for table in (box["beam"], box, box["baseline"])]
    assert list(map(float, figures)) == pytest.approx(expected, abs=0.051)
    curve = json.loads((model_folder / "curves.json").read_text())
    expect(console.page.get_by_role("img", name="Loss").locator("circle")).to_have_count(len(curve))


@pytest.mark.parametrize(
    "text",
    ['{"query": {"op": "ent', "null", '{"query": {"op": "not"}}', '{"query": "a", "nodes": {"a": "a"}}'],
)
def test_a_broken_link_is_explained(console, text):
    console.open(urlencode({"request": text}))
    expect(console.page.get_by_role("alert")).to_contain_text("This link holds no query")


def test_no_page_is_wider_than_a_phone(visit, odd_service):
    console = visit(odd_service, refusals={401}, **PHONE)
    console.enter_key(KEY)
    wide = {"op": "union", "inputs": [hop(entity(f"person{n}"), "lives_in") for n in range(40)]}
    for fragment in "", "model", "entity=city0", urlencode({"request": json.dumps({"query": wide})}):
        console.open(fragment)
        assert console.page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    expect(console.page.get_by_text("and 33 more")).to_be_attached()


def test_the_key_is_asked_for_and_can_be_forgotten(visit, odd_service):
    console = visit(odd_service, refusals={401})
    refusal = console.page.get_by_text("This service needs a valid API key.")
    console.enter_key("wrong")
    expect(refusal).to_be_visible()
    console.enter_key(KEY)
    console.page.reload()
    expect(console.page.get_by_role("combobox", name="Entity")).to_be_visible()
    console.press("API key")
    console.press("Forget the key")
    expect(refusal).to_be_visible()


def test_markup_in_a_label_stays_text(odd_console):
    page = odd_console.page

    def shows_as_text(selector):
        expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_visible()
        assert page.locator("img").count() == 1  # the logo

    page.get_by_role("combobox", name="Entity").fill("city0")
    shows_as_text("[role=option] .name")
    odd_console.open_request(hop(HOP, "lives_in"), method="beam")
    odd_console.press(f"Evidence for {MARKUP}")
    for selector in ".node.entity", ".node.project", "[role=option]", ".selection", ".row a", ".fact a":
        shows_as_text(selector)
    odd_console.open("entity=city0")
    for selector in "h1", "h3", ".tag":
        shows_as_text(selector)
    odd_console.open("model")
    shows_as_text("td")
    odd_console.refusals = {404}
    odd_console.open(urlencode({"entity": f"{MARKUP}!"}))
    shows_as_text("[role=alert]")


def test_a_formula_stays_text_in_the_csv(odd_console):
    cities = [f"city{n}" for n in range(7)]
    odd_console.open_request({"op": "union", "inputs": list(map(entity, cities))}, method="exact")
    with odd_console.page.expect_download() as download:
        odd_console.press("CSV")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    expected = {id: f"'{LABELS[id]}" if id in FORMULAS else LABELS[id] for id in cities}
    assert {row["id"]: row["label"] for row in rows} == expected
    assert {row["known"] for row in rows} == {"true"}


def test_the_link_curl_and_python_ask_the_same_and_hold_no_key(odd_console, monkeypatch):
    either = {"op": "union", "inputs": [HOP, entity("a b?#"), entity("http://e.org/São_Paulo")]}
    staff = {"op": "union", "inputs": [hop(entity("firm0"), "works_at", inverse=True), entity("50%")]}
    query = hop({"op": "intersect", "inputs": [either, {"op": "not", "input": staff}]}, "knows")
    odd_console.open_request(query, top_k=7, exclude_known=True, types=[MARKUP])
    shown = odd_console.listed()
    link, curl, python = copied = [odd_console.copy(format) for format in ("Link", "curl", "Python")]
    assert len(shown) == 7
    assert KEY not in "".join(copied)

    odd_console.open("model")
    odd_console.page.goto(link)
    expect(odd_console.answers).to_have_count(7)
    assert odd_console.listed() == shown

    monkeypatch.setenv("QUERY2BOX_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert ids(json.loads(subprocess.check_output(["sh", "-c", curl]))) == shown
    exec(python, names := {})
    assert [answer.id for answer in names["result"].answers] == shown


def test_copied_code_keeps_a_links_text_as_text(console, tmp_path):
    text = "it's $(touch a) \\ \"\n`touch b`"
    console.refusals = {422}
    console.open_request(entity(text), **{"top_k=1, x": None})
    echo = 'curl() { printf %s "$3"; }; '
    sent = subprocess.check_output(["sh", "-c", echo + console.copy("curl")], cwd=tmp_path)
    assert json.loads(sent) == console.request()
    assert not list(tmp_path.iterdir())
    nodes = list(ast.walk(ast.parse(console.copy("Python"))))
    assert {text, "top_k=1, x"} <= {node.value for node in nodes if isinstance(node, ast.Constant)}
