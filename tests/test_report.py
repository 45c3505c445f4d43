"""The report in a real browser, with hostile text in everything that users control."""

import json
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright
from stub_server import StubServer, completion
from support import SMOL, Project, invented_data, write_jsonl

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium is on the PATH")
ATTACK = "</script><img src=x onerror=window.hacked=1><script>window.hacked=1</script>"
NAME = "a$b_c%$"


@pytest.fixture(scope="module")
def project(tmp_path_factory, chat):
    folder = tmp_path_factory.mktemp("report")
    data = invented_data(folder)
    for name, field in (("questions", "question"), ("corpus", "text")):
        rows = list(map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines()))
        write_jsonl(
            folder / f"{name}.jsonl", [row | {field: f"{ATTACK} {row[field]}"} for row in rows]
        )

    def respond(message, _):
        """Copies the opening of a distractor wherever there is one."""
        copied, gold = (
            re.search(r"</script> topic ((?:\S+ ){8})", message),
            re.search(r"answer\d+", message),
        )
        text = f"={ATTACK} {copied[1]}" if copied else gold[0] if gold else "unsure"
        return completion(text, len(chat.message_ids(message)))

    with StubServer() as server:
        server.respond = respond
        project = Project(
            folder,
            {
                "grid": {
                    "models": [NAME],
                    "datasets": [NAME],
                    "lengths": [1024],
                    "mixes": ["easy"],
                    "questions": 10,
                },
                "models": {
                    NAME: {
                        "id": "stub",
                        "engine": "openai",
                        "base_url": server.url,
                        "stand_in_tokenizer": SMOL,
                    }
                },
                "datasets": {NAME: data},
            },
        )
        project.run()
    return project


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_works_offline_and_text_stays_text(project, width):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
            viewport={"width": width, "height": 800}, offline=True
        )
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((project.folder / "results/report.html").as_uri())
        page.wait_for_selector(".reply")
        findings = page.inner_text("#findings")
        assert (
            f"{NAME} on {NAME}, easy mix, ≈1K tokens" in findings and "costs 100 points" in findings
        )
        assert ATTACK in page.inner_text("#detail h3")
        assert page.locator(".reply strong").all_inner_texts() == [
            "right: ",
            "wrong: ",
            "wrong: ",
            "wrong: ",
        ]
        page.locator(".reply summary").first.click()
        assert ATTACK in page.locator(".reply blockquote").first.inner_text()
        page.fill("#search", "answer3")
        assert page.locator("#question option").count() <= 1
        page.fill("#search", "no such question")
        assert page.inner_text("#detail") == "No question matches."
        assert page.evaluate("window.hacked") is None and not errors
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_errors_are_traced_and_no_cell_is_a_formula(project):
    assert project.table("traced_errors")["traced"].to_list() == [0, 10, 10, 10]
    first = project.table("first_failures")
    assert set(first["first_wrong_at"]) == {10} and first["answer"].str.starts_with("'=").all()
    assert project.table("controls")["accuracy"].to_list() == [0, 1]
