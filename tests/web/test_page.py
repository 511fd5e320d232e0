"""The page in headless Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.processes import wait_for
from harness.traffic import Publisher
from stream_tagger import Tagger
from tests.conftest import unavailable
from tests.web.conftest import Gateway

QUIET_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = '😀 <img src=x onerror="document.title=1"> where is it'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET_NETWORK)


@pytest.fixture
def page(browser):
    faults, requested = [], []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requested.append(request.url))
        yield page
    assert not faults and all(url.startswith("http://127.0.0.1:") for url in requested)


class Workers:
    """Writes labels as the workers would."""

    def __init__(self, deployment):
        topics = {True: deployment.labels, False: deployment.interims}
        deployment.broker.create(*topics.values())
        self._publishers = {k: Publisher(deployment.broker.config, t) for k, t in topics.items()}
        self._tagger = Tagger()

    def label(self, *events):
        for label in self._tagger.tag_many(events):
            self._publishers[label.final].send(label, label.conversation_id)
        for publisher in self._publishers.values():
            publisher.flush()


def says(speaker, text, call="call/7 é", **fields):
    return {"conversation_id": call, "speaker": speaker, "text": text, **fields}


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_newcomer_replays_and_types_on_a_narrow_screen(page, gateway):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(gateway.url)
    page.get_by_role("button", name="Replay").press("Enter")
    turns = page.locator("#try-turns .turn")
    expect(turns).to_have_count(10)
    expect(turns.nth(7).locator(".act small b")).to_contain_text(["affirm", "question"])
    expect(turns.nth(5)).to_contain_text("Answer no")
    expect(turns.nth(5)).to_contain_text("Interrupts")
    expect(turns.nth(5)).to_contain_text("Complete")

    page.get_by_role("button", name="New call").click()
    page.get_by_label("Says").fill(MARKUP)
    expect(page.locator("#try-interim .turn")).to_contain_text("still speaking")
    page.keyboard.press("Enter")
    expect(turns).to_have_count(1)
    assert "".join(turns.locator(".words").all_text_contents()).replace(" ", "") == MARKUP.replace(
        " ", ""
    )
    assert page.locator("img, .interim").count() == 0 and fits(page)
    page.get_by_role("link", name="Live calls").click()
    expect(page.get_by_text("Live calls need a broker")).to_be_visible()


def test_the_page_signs_in_and_reconnects(page, tmp_path):
    env = {"STREAM_TAGGER_TOKEN": "open sesame"}
    with Gateway(tmp_path, env=env) as first:
        page.goto(first.url)
        page.get_by_label("Token").fill("open sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#connection")).to_have_text("Connected")
        assert "sesame" not in page.url
    page.get_by_label("Says").fill("hello")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.get_by_label("Says")).to_have_value("hello")
    with Gateway(tmp_path, env=env, port=first.port):
        expect(page.locator("#connection")).to_have_text("Connected")
        page.keyboard.press("Enter")
        expect(page.locator("#try-turns .turn")).to_contain_text("greeting")


def test_a_supervisor_follows_one_of_a_thousand_calls_by_keyboard(page, deployment, tmp_path):
    workers = Workers(deployment)
    workers.label(*(says("agent", "It left on Monday.", f"other-{n}") for n in range(1000)))
    with Gateway(tmp_path, env=deployment.env) as first:
        page.goto(f"{first.url}/#live")
        expect(page.locator("#count")).to_have_text("1,000 live calls")
        workers.label(says("agent", "Would you like a refund?"), says("caller", "yes please"))
        expect(page.locator("#calls a").first).to_contain_text("call/7 é")
        page.locator("#calls a").nth(1).focus()
        page.keyboard.press("ArrowUp")
        page.keyboard.press("Enter")
        expect(page.locator("#call-turns .turn")).to_have_count(2)

        workers.label(says("caller", "where is", final=False))
        expect(page.locator("#call-interims .turn")).to_contain_text("still speaking")
        workers.label(says("caller", MARKUP), says("caller", "when does it ship"))
        expect(page.locator("#call-turns .turn")).to_have_count(4)
        expect(page.locator("#summary .questions li").last).to_contain_text("when does it ship")
        expect(page.locator("#summary .side").first).to_contain_text("of the words (5)")
        assert page.locator("img, .interim").count() == 0

    workers.label(says("agent", "It ships on Monday."))
    with Gateway(tmp_path, env=deployment.env, port=first.port):
        expect(page.locator("#call-turns .turn")).to_have_count(5)
        expect(page.locator("#summary")).to_contain_text("None.")
        page.get_by_label("Group").select_option("affirm")
        expect(page.locator("#count")).to_have_text("1 of 1,001 live calls")
        expect(page.locator("#call-turns .turn:visible")).to_have_count(1)
        page.set_viewport_size({"width": 320, "height": 640})
        assert fits(page)
        page.locator("#transcript").press("Escape")
        expect(page.locator("#calls a").first).to_be_focused()


def test_the_summary_of_a_call(deployment, tmp_path):
    Workers(deployment).label(
        says("agent", "How can I help you?", "c"),
        says("caller", "where is my order", "c"),
        says("agent", "Hold on a moment.", "c"),
        says("caller", "how much does it cost", "c"),
        says("agent", "It costs ten pounds.", "c"),
    )
    with Gateway(tmp_path, env=deployment.env) as gateway:

        def whole_call():
            status, view = gateway.request("/v1/call?conversation_id=c")
            return status == 200 and len(view["turns"]) == 5 and view

        view = wait_for(whole_call, "the call")
        assert gateway.request(f"/v1/call?conversation_id=c&revision={view['revision']}")[0] == 204
        assert "limit" in json.dumps(gateway.request("/v1/calls?limit=-1"))
    agent, caller = view["summary"]["sides"]
    assert (agent["words"], caller["words"], caller["share"]) == (13, 9, 0.409)
    assert caller["acts"] == {"question": 2}
    assert [question["text"] for question in view["summary"]["unanswered"]] == ["where is my order"]
