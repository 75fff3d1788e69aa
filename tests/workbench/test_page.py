"""The page in Chromium, by mouse and by keyboard, against the real command."""

import tomllib
from contextlib import contextmanager
from threading import Thread

import pytest

import bmaforest
from bmaforest_flows.workbench.serving import opened_workbench
from browser import chromium, layout_faults
from servers import Project, answers, eventually, free_port
from workbench.books import FLAGS, MARKUP, SETTINGS, book, card_points

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def address(path):
    book().to_csv(table := path.parent / "book.csv", index=False)
    with opened_workbench(table, path, FLAGS, path.parent / "card", 0) as workbench:
        (thread := Thread(target=workbench.serve)).start()
        yield workbench.address
        workbench.server.should_exit = True
        thread.join()


@contextmanager
def tab(browser, address, **options):
    """No script may fail, and no request may go elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda it: it.url.startswith(address) or faults.append(it.url))
        page.goto(address)
        expect(page.locator("#gini")).to_be_visible()
        yield page
    assert not faults


@pytest.fixture
def page(browser, address):
    with tab(browser, address) as opened:
        yield opened


def choose(page, name):
    page.locator("nav").get_by_title(name, exact=True).click()
    expect(page.locator("main h2")).to_contain_text(name)


def settled(page):
    expect(page.locator("#saved")).not_to_contain_text("Refitting")


def cuts(page):
    settled(page)
    return [one.get_attribute("aria-valuetext") for one in page.get_by_role("slider").all()]


def expect_cuts(page, count):
    expect(page.get_by_role("slider")).to_have_count(count)
    return cuts(page)


def row_with(page, words):
    return page.locator("main tbody tr", has=page.get_by_role("button", name=words, exact=True))


def saved(page, path):
    expect(page.locator("#saved")).to_contain_text("Saved in")
    return tomllib.loads(path.read_text())


def test_cuts_by_mouse(page):
    choose(page, "income")
    automatic = cuts(page)
    page.get_by_role("button", name="Merge ↓").first.click()
    assert expect_cuts(page, len(automatic) - 1) == automatic[1:]
    page.locator("[data-part=remove]").first.click()
    assert expect_cuts(page, len(automatic) - 2) == automatic[2:]

    field = page.locator(".field").bounding_box()
    page.mouse.click(field["x"] + 90, field["y"] + 100)
    added = expect_cuts(page, len(automatic) - 1)[0]
    handle = page.locator("[data-part=label]").first.bounding_box()
    page.mouse.move(handle["x"] + 12, handle["y"] + 10)
    page.mouse.down()
    page.mouse.move(handle["x"] + 112, handle["y"] + 10, steps=4)
    page.mouse.up()
    expect(page.get_by_role("slider").first).not_to_have_attribute("aria-valuetext", added)
    assert float(added) < float(cuts(page)[0]) < float(automatic[2])

    page.locator("[data-part=label] rect").first.click(position={"x": 5, "y": 10})
    page.get_by_label("The lower bin ends at").fill("17,777")
    page.get_by_role("button", name="Move", exact=True).click()
    expect(page.locator("main tbody tr").first).to_contain_text("≤ 17777")
    page.get_by_role("button", name="Split").last.click()
    expect_cuts(page, len(automatic))
    page.get_by_role("button", name="Automatic bins").click()
    expect(page.locator("main h2")).not_to_contain_text("edited")
    assert cuts(page) == automatic
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("main tbody tr").first).to_contain_text("≤ 17777")


def test_levels_missing_values_points_and_inputs_by_mouse(page, path):
    choose(page, "job")
    page.get_by_role("button", name="Nurse", exact=True).drag_to(row_with(page, "Sales"))
    expect(row_with(page, "Sales")).to_contain_text("Nurse")
    page.get_by_role("button", name="missing", exact=True).click()
    page.get_by_role("menuitem", name="Nurse").click()
    expect(row_with(page, "Sales")).to_contain_text("missing")
    row_with(page, "Clerk").locator("button.points").click()
    page.get_by_label("Worst").check()
    page.get_by_label("Reason, which").fill(MARKUP)
    page.get_by_role("button", name="Set points").click()
    expect(row_with(page, "Clerk")).to_contain_text("set by hand")
    page.get_by_label("In the card").click()
    expect(page.get_by_role("alert")).to_contain_text("Remove those first")
    expect(page.get_by_label("In the card")).to_be_checked()

    choose(page, "age")
    page.get_by_label("Shape").select_option("decreasing")
    page.get_by_label("Reason for editing").fill("Policy")
    choose(page, "noise")
    page.get_by_label("In the card").click()
    page.get_by_role("button", name="Save", exact=True).click()
    values = saved(page, path)
    columns = values["columns"]
    (group,) = (group for group in columns["job"]["groups"] if "Sales" in group)
    assert {"Nurse", columns["job"]["missing_with"]} <= set(group)
    assert (
        values["scorecard"]["overrides"][0].items() >= {"points": "worst", "reason": MARKUP}.items()
    )
    assert (columns["age"]["shape"], columns["age"]["edit_reason"]) == ("decreasing", "Policy")
    assert columns["noise"]["in_card"]


def test_everything_by_keyboard(page, path):
    press, write = page.keyboard.press, page.keyboard.type

    def find(name):
        press("/")
        write(f"{name}\n")
        expect(page.locator("main:not([inert]) h2")).to_contain_text(name)

    def tab_to(target):
        for _ in range(60):
            if target.evaluate("one => one === document.activeElement"):
                return
            press("Tab")
        pytest.fail("Tab does not reach it")

    find("debt")
    count = len(cuts(page))
    press("a")
    write("0.0123\n")
    assert expect_cuts(page, count + 1)[0] == "0.0123"
    press("Escape")
    press("c")
    press("ArrowRight")
    press("ArrowRight")
    assert float(cuts(page)[0]) > 0.0123
    press("Control+z")
    expect(page.get_by_role("slider").first).to_have_attribute("aria-valuetext", "0.0123")
    press("Enter")
    write("0.05\n")
    expect(page.locator("main tbody tr").first).to_contain_text("≤ 0.05")
    expect(page.get_by_role("slider").first).to_be_focused()
    press("Delete")
    expect_cuts(page, count)
    press("Control+z")
    expect_cuts(page, count + 1)
    press("Control+Shift+z")
    expect_cuts(page, count)

    tab_to(page.locator("button.points").first)
    press("Enter")
    write("12")
    press("Tab")
    write("Committee\n")
    expect(page.locator("button.points").first).to_have_text("12")
    tab_to(page.get_by_role("button", name="missing", exact=True))
    for key in ("Enter", "ArrowUp", "Enter"):
        press(key)
    expect(row_with(page, "missing")).to_contain_text(">")

    find("grade")
    press("a")
    write("A\nB\nC\n")
    expect(page.locator("main tbody tr")).to_have_count(4)
    press("Escape")
    find("income")
    press("i")
    press("Control+s")
    values = saved(page, path)
    assert values["columns"]["debt"]["missing_with"] > values["columns"]["debt"]["cuts"][-1]
    assert values["scorecard"]["overrides"][0]["points"] == 12
    assert values["columns"]["grade"]["groups"] == [["A"], ["B"], ["C"], ["D"]]
    assert not values["columns"]["income"]["in_card"]


def test_the_bins_are_redrawn_before_the_refit_is_back(page):
    choose(page, "income")
    count, held = len(cuts(page)), []
    page.route("**/api/action", lambda route: held.append(route))
    page.get_by_role("button", name="Merge ↓").first.click()
    expect(page.get_by_role("slider")).to_have_count(count - 1)
    expect(page.locator("#saved")).to_contain_text("Refitting")
    held[0].continue_()
    expect(page.locator("main tbody tr")).to_have_count(count)


def test_a_reload_and_a_second_tab_show_the_same_edits(browser, address, page):
    choose(page, "age")
    page.get_by_label("Cut at").fill("33")
    with tab(browser, address) as second:
        choose(second, "age")
        page.get_by_role("button", name="Add").click()
        expect(second.locator("main tbody")).to_contain_text("34")
    edited = cuts(page)
    page.reload()
    assert expect_cuts(page, len(edited)) == edited


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_input_fits_a_laptop_and_users_text_stays_text(browser, address, scheme):
    with tab(browser, address, color_scheme=scheme) as page:
        shade = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (shade == "rgb(255, 255, 255)") == (scheme == "light")
        assert layout_faults(page, "laptop") == []
        for name in book().columns.drop("bad"):
            choose(page, name)
            assert layout_faults(page, "laptop") == []
            assert page.locator("img").count() == 0
        assert page.title() == "Workbench: book.csv"


def test_a_killed_server_loses_no_edit_and_the_button_trains_the_card_shown(browser, tmp_path):
    project, port = Project(tmp_path), free_port()
    book().to_csv(tmp_path / "book.csv", index=False)
    # The file that is edited has the name of one that training writes.
    (tmp_path / "card").mkdir()
    (path := tmp_path / "card" / "scorecard.toml").write_text(SETTINGS)
    address = f"http://127.0.0.1:{port}/"

    @contextmanager
    def running():
        words = ["book.csv", "--target", "bad", "--config", path, "--out", "card", "--port", port]
        with project.start("workbench", *map(str, words)) as process:
            try:
                eventually(lambda: process.poll() is not None or answers(address))
                yield process
            finally:
                process.terminate()

    with running() as first, tab(browser, address) as page:
        choose(page, "age")
        page.get_by_label("Cut at").fill("33")
        page.get_by_role("button", name="Add").click()
        assert "33" in cuts(page)
        first.kill()
        first.wait()
        page.get_by_label("Cut at").fill("66")
        page.get_by_role("button", name="Add").click()
        expect(page.get_by_role("alert")).to_contain_text("has stopped")
        with running():
            assert {"33", "66"} <= set(cuts(page))
            points = [
                int(it.replace("−", "-")) for it in page.locator("button.points").all_inner_texts()
            ]
            page.get_by_role("button", name="Train").click()
            expect(page.locator("#training")).to_contain_text("Trained. The card", timeout=300_000)
            expect(page.locator("#training")).to_contain_text("Gini on the test rows is 0.")
            link = page.get_by_role("link", name="MLflow run").get_attribute("href")
            with page.expect_popup() as report:
                page.get_by_role("link", name="Report").click()
            expect(report.value.locator("#edits")).to_contain_text("34")
    assert project.runs()[0].info.run_id in link
    assert (
        list(card_points(bmaforest.load(tmp_path / "card/model.bmaf").card)["age"].values())
        == points
    )
    assert path.read_text().startswith("# Agreed in March.")
