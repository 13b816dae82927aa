"""End-to-end tests of `numbagpt lab`, in Chromium and Firefox."""

import re
import signal
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import pytest
from playwright.sync_api import expect
from selenium.webdriver.common.keys import Keys

from explain.conftest import browser  # noqa: F401
from explain_support import MARKUP
from firefox_support import firefox  # noqa: F401
from lab_support import lab_url, run_lab  # noqa: F401
from numbagpt.lab.access import create_redirect_file
from numbagpt.lab.dataset import CorpusDataset, ListDataset
from numbagpt.lab.experiment import Experiment
from numbagpt.lab.hyperparameters import Hyperparameters, get_text_defaults
from numbagpt.lab.text_samples import generate_text
from support import NAMES, TEXT, TIMEOUT_SECONDS
from systems import on_posix

pytestmark = on_posix  # the tests stop the server with a signal
TIMEOUT_MILLISECONDS = TIMEOUT_SECONDS * 1000 / 2  # the server may have to compile kernels
expect.set_options(timeout=TIMEOUT_MILLISECONDS)
LONG_RUN = "width=128&batch=64&steps=100000"


@pytest.fixture
def open_lab(browser, lab_url):  # noqa: F811
    """Return a page loader. A script error or a cross-origin request fails the test."""
    context, errors, origins = browser.new_context(), [], []
    page = context.new_page()
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    page.on("request", lambda sent: sent.url.startswith(origins[0]) or errors.append(sent.url))
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    page.on("pageerror", lambda error: errors.append(error.stack))

    def load_page(query="", url=lab_url):
        origins.append(f"http://{urlsplit(url).netloc}/")
        page.goto(urlsplit(url)._replace(query=query).geturl())
        page.wait_for_selector("#summary > *")
        return page

    yield load_page
    if page.locator("[data-action=stop]:enabled").is_visible():
        page.click("[data-action=stop]")  # or it would compete with the next test
    context.close()
    assert errors == []


def click_element(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def locate_validation_loss(page, run_name="latest"):
    return page.locator(f"#losses .{run_name} td").nth(2)


def compute_loss_text(words, **hyperparameters):
    result = Experiment(ListDataset(words), Hyperparameters(**hyperparameters)).run()
    return f"{result.validation_loss:.3f}"


def upload_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("#upload").set_input_files(file)


def test_each_change_retrains_and_the_pinned_run_persists(open_lab):
    page, dataset = open_lab(), ListDataset(NAMES)
    initial = Experiment(dataset, Hyperparameters()).run()
    expect(locate_validation_loss(page)).to_have_text(f"{initial.validation_loss:.3f}")
    expect(page.locator("#samples .latest bdi")).to_have_text(initial.samples)
    expect(page.locator("#samples .bigram bdi")).to_have_text(dataset.sample_baselines(1)["bigram"])
    click_element(page, "Pin this run")
    expect(page.locator("#loss-chart .pinned")).to_have_count(2)

    slider = page.get_by_role("slider", name="Width")
    slider.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuetext", "24")
    expect(slider).to_have_accessible_description(re.compile("embedding dimension"))
    click_element(page, "SGD", "radio")
    click_element(page, "Attention", "checkbox")
    expected = compute_loss_text(NAMES, width=24, optimizer="sgd", without=("attention",))
    expect(locate_validation_loss(page)).to_have_text(expected)
    expect(locate_validation_loss(page, "pinned")).to_have_text(f"{initial.validation_loss:.3f}")

    link = page.url
    assert link.endswith("/?width=24&optimizer=sgd&attention=0")
    click_element(page, "Unpin")
    click_element(page, "Reset")
    expect(page.locator("#loss-chart .pinned")).to_have_count(0)
    expect(slider).to_have_attribute("aria-valuetext", "16")
    other_tab = page.context.new_page()
    other_tab.goto(link)
    expect(locate_validation_loss(other_tab)).to_have_text(expected)


def test_typed_list_pin_and_sliders_survive_reload_language_and_source(open_lab):
    page = open_lab("source=paste&steps=30")
    expect(page.locator("#summary")).to_contain_text("The box is empty")
    page.click("#paste")
    page.keyboard.type("Anna\n")
    expect(page.locator("#summary")).to_contain_text("only one distinct word")
    page.keyboard.type("Bert\nCora\n")
    expected = compute_loss_text(["Anna", "Bert", "Cora"], steps=30)
    expect(locate_validation_loss(page)).to_have_text(expected)
    click_element(page, "Pin this run")
    expect(locate_validation_loss(page, "pinned")).to_have_text(expected)

    click_element(page, "Reversal", "radio")
    expect(page.locator("#status")).to_contain_text("Trained for 30 steps")
    expect(page.locator("#accuracy-chart .latest")).to_have_count(1)
    page.reload()
    expect(page.locator("#predictions li")).to_have_count(12)
    click_element(page, "Deutsch")
    click_element(page, "Liste einfügen", "radio")
    expect(page.locator("#paste")).to_have_value("Anna\nBert\nCora\n")
    for run_name in ("latest", "pinned"):
        expect(locate_validation_loss(page, run_name)).to_have_text(expected.replace(".", ","))


def test_tables_and_workbooks_are_read_through_the_remedy_buttons(open_lab):
    page = open_lab("source=paste&language=de&steps=10")
    words = page.locator("#summary bdi")
    page.fill("#paste", "Ort\tName\nUlm\tAda\nKiel\tBo\nBonn\tZoë")
    click_element(page, "Spalte 2: Name")
    click_element(page, "Eine Überschrift")
    expect(words).to_have_text(ListDataset(["Ada", "Bo", "Zoë"]).training)
    page.fill("#paste", "Eva\nIda\nUdo")  # the column and the header no longer apply
    expect(words).to_have_text(ListDataset(["Eva", "Ida", "Udo"]).training)

    click_element(page, "Liste hochladen", "radio")
    upload_file(page, "<u>*a*.csv", "Jörg\nRenée\nTim".encode("cp1252"))
    expect(page.locator(".error")).to_contain_text("<u>*a*.csv, Zeile 1: Das ist kein Text in")
    expect(page.locator("#results")).to_be_hidden()
    click_element(page, "Westeuropäisch (cp1252)")
    click_element(page, "Ein Wort")
    expect(words).to_have_text(ListDataset(["Jörg", "Renée", "Tim"]).training)

    workbook = openpyxl.Workbook()
    workbook.active.append(["draft"])
    sheet = workbook.create_sheet("It's <b>")
    for row in [("Name", "Count"), *zip(NAMES[:20], range(20), strict=True)]:
        sheet.append(row)
    workbook.save("class.xlsx")
    upload_file(page, "class.xlsx", Path("class.xlsx").read_bytes())
    click_element(page, "Tabellenblatt It's <b>")
    expected = compute_loss_text(NAMES[:20], steps=10).replace(".", ",")
    expect(locate_validation_loss(page)).to_have_text(expected)


def test_user_words_are_escaped(open_lab):
    page, markup_words = open_lab("source=paste"), [*MARKUP, "<img/src=x>", "**a**$b$"]
    words = [*markup_words, *NAMES[:6]]  # the reader rejects a list that is mostly markup
    dataset = ListDataset(words)
    page.fill("#paste", "\n".join(words))
    expect(page.locator("#summary bdi")).to_have_text(dataset.training[:3])
    expected_samples = Experiment(dataset, Hyperparameters()).run().samples
    assert set(expected_samples) & set(markup_words)
    expect(page.locator("#samples .latest bdi")).to_have_text(expected_samples)


def test_stopped_run_has_a_replay_and_can_be_restarted(open_lab):
    page = open_lab("width=32&batch=64&steps=100000")
    expect(locate_validation_loss(page)).to_have_text(re.compile(r"\d\.\d{3}"))
    click_element(page, "Stop training")
    expect(page.locator("#status")).to_contain_text("Stopped at step")
    expect(page.locator("#samples .latest li")).to_have_count(10)
    page.fill("[name=trace]", "emma")
    frame = page.frame_locator("iframe")
    expect(frame.locator(".lead")).to_contain_text("emma")
    frame.get_by_role("link", name="Replay").click()
    expect(frame.locator("#replay h2")).to_be_in_viewport()
    page.fill("[name=trace]", "<i>")
    expect(page.locator("#explain .error")).to_contain_text("“<i>” cannot be traced")
    click_element(page, "Restart")
    expect(page.locator("#status progress")).to_have_attribute("max", "100000")


def test_text_samples_follow_the_prompt_while_training_and_the_width_is_swept(open_lab):
    page = open_lab("source=paste&steps=100000&width=8&batch=2&context=8")
    page.fill("#paste", TEXT[:3000])
    click_element(page, "Train on it as a text")
    page.get_by_role("textbox", name="Prompt").fill("The <b>")
    sample = page.locator("#samples .latest pre")
    expect(sample.locator("b")).to_have_text("The <b>")
    expect(sample).not_to_have_text(sample.text_content())
    expect(page.locator("#status")).to_have_attribute("data-status", "training")

    page.get_by_role("slider", name="Steps").fill("1")
    hyperparameters = get_text_defaults()._replace(steps=10, width=8, batch=2, context=8)
    model = CorpusDataset(TEXT[:3000].rstrip("\n") + "\n").train_model(hyperparameters)
    expect(page.locator("#status")).to_contain_text("Trained for 10 steps")
    expected = generate_text(model, "The <b>", 1)
    assert sample.text_content() == "The <b>" + expected.replace("\r", "\n")
    click_element(page, "Sweep the width")
    expect(page.locator("#parameter-chart .point")).to_have_count(6)
    expect(page.locator("#compute-chart")).to_contain_text("Compute in FLOP, log scale")
    page.fill("[name=trace]", "The miller")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("The miller")


def test_layout_fits_a_phone_and_960_pixels_and_has_a_dark_mode(open_lab):
    page = open_lab("source=addition&language=de&steps=10")
    page.wait_for_selector("#status[data-status=done]")
    page.set_viewport_size({"width": 960, "height": 800})
    sidebar, chart = (page.locator(each).bounding_box() for each in ("aside", "#loss-chart"))
    assert sidebar["x"] + sidebar["width"] < chart["x"]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", "rgb(22, 24, 29)")


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_server_exits_during_training_and_the_page_says_so(open_lab, tmp_path, stop_signal):
    with run_lab(tmp_path, stop_signal) as url:
        page = open_lab(LONG_RUN, url)
        expect(page.locator("#status progress")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("The lab has ended")
    expect(page.locator("#status")).to_be_hidden()


def test_lab_works_in_firefox(firefox, lab_url):  # noqa: F811
    def wait_for_loss(expected):
        firefox.wait_until(lambda: firefox.get_texts("#losses .latest b") == [expected])

    firefox.get(lab_url.partition("#")[0])
    firefox.wait_for_selector("#unauthorized:not([hidden])")
    with create_redirect_file(lab_url) as file_url:
        firefox.get(file_url)
        wait_for_loss(compute_loss_text(NAMES))
    firefox.wait_for_selector("[name=width]").send_keys(Keys.ARROW_RIGHT)
    firefox.wait_for_selector("[value=paste]").click()
    firefox.wait_for_selector("#paste").send_keys("anna\nbert\ncora")
    wait_for_loss(expected := compute_loss_text(["anna", "bert", "cora"], width=24))
    firefox.refresh()
    wait_for_loss(expected)
    firefox.wait_for_selector("[name=trace]").send_keys("anna")
    firefox.switch_to.frame(firefox.wait_for_selector("iframe"))
    firefox.wait_until(lambda: "anna" in "".join(firefox.get_texts(".lead")))
