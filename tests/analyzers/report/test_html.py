"""The page, in real Chromium."""

import shutil
from itertools import pairwise
from pathlib import Path

import pypdf
import pytest
from playwright.sync_api import expect, sync_playwright

from analyzers import analyze
from analyzers.report.html import render_html
from analyzers.report.outline import Outline
from bundle.ingest import open_inputs
from tests.analyzers.toy_rules import Mill, write_rules

SAMPLES = Path(__file__).parents[3] / "samples"
pytestmark = pytest.mark.browser
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def html_of(bundle, *rules):
    return render_html(Outline(bundle, analyze(bundle, rules=rules)))


@pytest.fixture(scope="module")
def broken():
    return html_of(open_inputs([SAMPLES / "lab-broken/input.tar.gz"]))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Afterwards, the page must have logged no error and made no further request."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True)
    page, report, trouble = context.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url.startswith(report.as_uri()) or trouble.append(request.url))

    def open_report(html, fragment=""):
        report.write_text(html, "utf-8")
        page.goto(report.as_uri() + fragment)
        return page

    yield open_report
    context.close()
    assert trouble == []


@pytest.fixture
def paste(tmp_path):
    def html(text, *rules):
        (tmp_path / "a.log").write_text(text)
        return html_of(open_inputs([tmp_path / "a.log"]), *rules)

    return html


def test_the_first_screen_holds_the_verdict_the_cause_and_its_fix(show, broken):
    page = show(broken)
    expect(page.locator("#verdict .badge")).to_have_text("fault")
    for part in (page.locator("h1"), page.locator("#answer .quoted").first, page.locator("#answer h3", has_text="Fix")):
        expect(part).to_be_in_viewport()
    assert "managedFields" not in broken and "\\&#34;" not in "".join(page.locator(".quoted").all_text_contents())


def test_the_timeline_names_its_rows_places_them_correctly_and_links_to_their_evidence(show, broken):
    page = show(broken)
    points = []
    for row in page.locator(".moment:has(circle)").all():
        hours, minutes, seconds = map(int, row.locator("time").inner_text().split()[1].split(":"))
        points.append((hours * 3600 + minutes * 60 + seconds, float(row.locator("circle").get_attribute("cx")[:-1])))
    (first, left), (last, right) = points[0], points[-1]
    scale = (right - left) / (last - first)
    assert len(points) > 10 and all(abs(left + (time - first) * scale - x) <= 1.1 * scale for time, x in points)
    event = page.locator("#timeline details", has_text="ProvisioningFailed on PersistentVolumeClaim broken/data")
    event.locator("summary").click()
    expect(event.locator(".quoted")).to_contain_text('"fast-ssd" not found')
    page.locator("#timeline a", has_text="fast-ssd").first.click()
    expect(page.locator(":target .quoted").first).to_be_in_viewport()


def test_the_url_and_the_focus_follow_filters_and_links(show, broken):
    page = show(broken)
    page.keyboard.press("/")
    page.keyboard.type("FAST-SSD")
    expect(page.locator("#causes .finding:visible")).to_have_count(1)
    assert page.evaluate("() => location.hash") == "#search=FAST-SSD"
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    page.locator(".finding[open]:visible .path a").first.click()
    expect(page.locator("#symptoms :target > summary")).to_be_focused()
    expect(page.locator("#search")).to_have_value("")
    page.evaluate("() => history.back()")
    expect(page.locator("#search")).to_have_value("FAST-SSD")
    page.keyboard.press("Escape")
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("() => location.hash") == "#" + page.locator("#causes .finding").first.get_attribute("id")
    page.select_option("#severity", "critical")
    assert set(page.locator(".finding:visible > summary .badge").all_inner_texts()) == {"critical"}


def test_at_320_pixels_nothing_overflows_overlaps_or_hides_a_target(show, broken):
    page = show(broken)
    page.set_viewport_size({"width": 320, "height": 600})
    page.evaluate("() => document.querySelectorAll('details').forEach((part) => (part.open = true))")
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 320
    labels = [label.bounding_box() for label in page.locator(".ruler text").all()]
    assert labels and all(one["x"] + one["width"] < other["x"] for one, other in pairwise(labels))
    page.locator("#timeline a").first.click()
    expect(page.locator(":target > summary")).to_be_in_viewport()
    expect(page.locator("header")).not_to_be_in_viewport()


def test_commands_in_sentences_can_be_copied_and_placeholders_are_marked(show, paste, tmp_path):
    rule = """
    [[rule]]
    id = "toy/dry"
    patterns = ['the spindle (?P<spindle>\\S+) is dry']
    title = "A spindle is dry"
    explanation = "It needs oil."
    remedy = "Run `oil {spindle} --amount=SIZE | grep DONE` with `OIL_CAN` set."
    """
    page = show(paste("ERROR the spindle LEFT is dry\n", write_rules(tmp_path / "rules", rule)))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    assert page.locator("#answer code var").all_inner_texts() == ["SIZE"]
    page.locator("#answer .copy").click()
    expect(page.locator("#answer .copy")).to_have_text("Copied")
    assert page.evaluate("() => navigator.clipboard.readText()") == "oil LEFT --amount=SIZE | grep DONE"


def test_themes_and_print(show, broken, tmp_path):
    page = show(broken)

    def background():
        return page.evaluate("() => getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.click("#theme")
    assert background() == light
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    pages = [one.extract_text() for one in pypdf.PdfReader(tmp_path / "report.pdf").pages]
    assert len(pages) <= 4 and "Evidence" in pages[0] and "Fix" in pages[0]


def test_prose_is_unclear_and_a_healthy_cluster_lists_no_symptoms(show, paste):
    page = show(paste("Hello, our cluster has been broken since Monday.\nCan you please have a look at it?\n"))
    expect(page.locator("#verdict.unclear")).to_contain_text("Why this is unclear")
    page = show(html_of(open_inputs([SAMPLES / "lab-healthy/input.tar.gz"])))
    expect(page.locator("#verdict.healthy")).to_contain_text("What was checked")
    assert page.locator("#symptoms").count() == 0


def test_an_object_with_a_finding_is_not_shown_as_healthy(show, broken):
    page = show(broken, "#nodes")
    assert page.locator("#nodes tr:has(a)").count() > 0 and page.locator("tr:has(a):has(.healthy)").count() == 0


def test_text_from_the_bundle_stays_text_and_secrets_stay_out_of_the_context(show, paste, toy_rules):
    markup = '"></pre></script><img/src=x/onerror=document.title=1>'
    page = show(paste(f"ERROR db:\n  password:\n    not-a-real-one\nERROR the spindle {markup} is jammed\n", toy_rules))
    expect(page.locator("h1")).to_contain_text(markup)
    expect(page.locator("#answer .lines").first).to_contain_text("password:")
    assert page.locator("img").count() == 0
    assert "not-a-real-one" not in page.content()
    assert "default-src 'none'" in page.locator("meta[http-equiv]").get_attribute("content")


def test_a_cluster_of_20000_pods_stays_small_and_its_evidence_searchable(show, toy_rules):
    mill = Mill()
    for number in range(20_000):
        failing = number % 10 == 0
        log = f"ERROR {'context ' * 60}\n" * 9 + f"ERROR the spindle s1 is jammed by thread-{number}y\n"
        mill.pod(f"app{number // 5}x-{number}", ready=not failing, log=log if failing else "")
    html = html_of(mill.builder.build(), toy_rules)
    assert len(html.encode()) < 5_000_000
    page = show(html, "#search=app1234x-6170+thread-6170y+toy/jammed")
    expect(page.locator(".finding:visible")).to_have_count(1)
