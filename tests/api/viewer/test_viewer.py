"""The page of `tenet view` in headless Chromium. Screenshots go to build/screenshots."""

import json
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
from make_workloads import write_workload
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

ROOT = Path(__file__).resolve().parents[3]
TENET = ROOT / "build/release/bin/tenet"
SCREENSHOTS = ROOT / "build/screenshots"


def program_named(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"this test needs {names[0]} on the PATH"
    return found


@pytest.fixture(scope="session")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program_named("chromium", "chromium-browser", "google-chrome")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1400,1000"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program_named("chromedriver"))) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


class Page:
    def __init__(self, browser, folder, model, *flags, status=0):
        self.browser = browser
        path, report = folder / "trace.html", folder / "report.json"
        ended = subprocess.run(
            [TENET, "view", model, "-o", path, "--json", report, *flags], capture_output=True, text=True
        )
        assert ended.returncode == status, ended.stdout + ended.stderr
        self.report = json.loads(report.read_text()) if report.exists() else None
        self.address = path.as_uri()

    def open(self, place=""):
        self.browser.get(self.address + place)
        return self.settled()

    def settled(self):
        shown = "return document.querySelector('main').dataset.address === location.hash"
        WebDriverWait(self.browser, 60, 0.02).until(lambda browser: browser.execute_script(shown))
        self.browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        # Errors in the script, and anything that the page tried to load.
        assert self.browser.get_log("browser") == []
        return self

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        return self.all(selector)[0].get_attribute("textContent")

    def follow(self, text, within="body"):
        self.all(within)[0].find_element(By.PARTIAL_LINK_TEXT, text).click()
        return self.settled()

    def links(self, selector):
        return [link.get_dom_attribute("href") for link in self.all(selector)]

    def capture(self, name):
        SCREENSHOTS.mkdir(exist_ok=True)
        self.browser.save_screenshot(SCREENSHOTS / f"{name}.png")


@pytest.fixture(scope="module")
def softmax(browser, tmp_path_factory):
    return Page(browser, tmp_path_factory.mktemp("softmax"), ROOT / "examples/softmax.tenet")


def test_the_overview_adds_up_to_the_report(softmax):
    shown = softmax.open().text()
    assert f"Obligations{softmax.report['validation']['proved']:,} proved" in shown
    assert f"Kernels{softmax.report['kernels']}Time" in shown
    assert f"Rewrites{softmax.report['rewrites']:,}Rules" in shown


def test_each_stage_has_its_graph_and_its_text(softmax):
    stages = softmax.open().follow("Stages").links(".steps a")
    drawn = [softmax.text("h1") for stage in stages if softmax.open(stage).all("svg .node")]
    assert len(stages) == 14
    assert drawn[0] == "as loaded" and drawn[-1] == "optimize_kernels" and len(drawn) == 12
    softmax.open(stages[0]).capture("stage")
    assert "exp(a)" in softmax.text("svg")
    assert "input x: f32[8, 100]" in softmax.follow("Text").text("pre")


def test_a_graph_moves_zooms_and_finds(softmax):
    (svg,) = softmax.open("#step").all("svg")

    def view():
        return [float(number) for number in svg.get_dom_attribute("viewBox").split()]

    left, _, width, _ = view()
    ActionChains(softmax.browser).drag_and_drop_by_offset(svg, 80, 0).perform()
    assert view()[0] < left
    ActionChains(softmax.browser).scroll_from_origin(ScrollOrigin.from_element(svg), 0, -300).perform()
    WebDriverWait(softmax.browser, 10).until(lambda _: view()[2] < width)
    softmax.all("input")[0].send_keys("exp(")
    assert "exp(a)" in softmax.text(".node.found") and len(softmax.all(".node.found")) == 1


def test_a_call_leads_to_its_kernel(softmax):
    softmax.open("#step").follow("optimize_kernels")
    next(node for node in softmax.all(".node") if "kernel0" in node.text).click()
    assert softmax.all(".edge.chosen")
    softmax.follow("kernel0", "aside").capture("kernel")
    shown = softmax.text(".step")
    assert " ms in 1 call" in shown and "define void @kernel0" in shown and "bounds" in shown
    assert softmax.follow("vectorize(", ".step").text("h1").startswith("vectorize(")


def test_a_kernel_shows_the_nodes_of_the_model(browser, tmp_path):
    text = '<ir_version: 10, opset_import: ["" : 21]> g (float[4] x) => (float[] y) { [grow] y = Exp(x) }'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    page = Page(browser, tmp_path, tmp_path / "m.onnx", "--no-run")
    assert 'Exp at "grow"' in page.open().follow("Kernels").text()
    assert "growExp" in page.follow("kernel0", "main").text(".step")


def test_a_rewrite_leads_to_its_rule(browser, tmp_path):
    (tmp_path / "carry.tenet").write_text("input x: i32[4]\ninput y: i32[4]\noutput z = (x & y) + (x | y)\n")
    page = Page(browser, tmp_path, tmp_path / "carry.tenet", "--rules", ROOT / "examples/custom.rules")
    page.open().follow("Rewrites").all("input")[0].send_keys("custom.")
    assert [code.text for code in page.all(".rewrite code")][:2] == ["(x & y) + (x | y)", "x + y"]
    shown = page.follow("custom.carry").text()
    assert "Verdictproved" in shown and "Typesints" in shown and "custom.rules:7:1" in shown


def test_fusions_have_their_reasons(softmax):
    softmax.open().follow("Fusion").capture("fusion")
    rows = [row.text for row in softmax.all("tr")]
    assert any(row.startswith("yes") and "each element is used once" in row for row in rows)
    assert any(row.startswith("no") and "computed several times" in row for row in rows)


def test_an_address_that_names_nothing_gives_the_overview(softmax):
    for place in ("#kernel?kernel=99", "#step?step=x", "#constructor"):
        assert softmax.open(place).text("h1") == "softmax.tenet"


def test_a_program_on_several_devices_is_shown_in_parts(browser, tmp_path):
    (tmp_path / "m.tenet").write_text("input x: f32[9, 4]\noutput y = sum(shard(x, [0, 1], 0), [0])\n")
    page = Page(browser, tmp_path, tmp_path / "m.tenet").open()
    assert "cannot be profiled" in page.text()
    assert "Part 2" in page.follow("Stages").text(".steps")
    assert "sharding." in page.follow("Rules").text()


def test_a_failed_compilation_is_shown_as_far_as_it_got(browser, tmp_path):
    (tmp_path / "m.tenet").write_text("input x: i32[4]\ninput y: i32[4]\noutput z = x // y\n")
    page = Page(browser, tmp_path, tmp_path / "m.tenet", "--disable", "lowering.*", status=2).open()
    assert "no enabled rule lowers" in page.text("pre")
    assert page.follow("Stages").follow("order_writes").all(".node")


def test_names_are_shown_and_never_obeyed(browser, tmp_path):
    name = '</script><img src=x> &lt; \\N "é"'
    tensor = [onnx.helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, [2]) for each in (name, "<b>")]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Neg", [name], ["<b>"])], "g", tensor[:1], tensor[1:]
    )
    model = tmp_path / "<i>.onnx"
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 18)]), model)
    page = Page(browser, tmp_path, model).open()
    assert page.text("h1") == "<i>.onnx"
    assert json.dumps(name, ensure_ascii=False) in page.follow("Stages").text("svg")
    assert not page.all("img, b, i")


def test_resnet18_keeps_each_page_small(browser, tmp_path):
    """What the browser must lay out does not grow with the number of rewrites."""
    page = Page(browser, tmp_path, write_workload("resnet18", 0, tmp_path) / "model.onnx")
    page.open().capture("resnet18-overview")
    assert page.report["rewrites"] > 2000
    page.follow("Rewrites").follow("Next").capture("resnet18-rewrites")
    assert len(page.all(".rewrite")) == 100 and page.text(".place").startswith("101 to 200")
    page.follow("Kernels").capture("resnet18-kernels")
    assert len(page.all("tbody tr")) == page.report["kernels"]
    for stage in ("as loaded", "optimize_kernels"):
        page.follow("Stages").follow(stage).capture(f"resnet18-{stage.replace(' ', '-')}")
        assert len(page.all(".node")) > 50
    print_times_to_show(page)


def print_times_to_show(page):
    """For docs/viewer.md. From following a link until the next frame is drawn; no time fails the test."""
    script = """const [place, done] = arguments, start = performance.now();
        const drawn = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
        addEventListener("hashchange", drawn, { once: true });
        location.hash = place;"""
    places = page.open("#step").links("nav a, .steps a") + page.open("#kernels").links("tbody a")
    times = sorted(page.browser.execute_async_script(script, place) for place in dict.fromkeys(places))
    print(f"{len(times)} views: median {times[len(times) // 2]:.0f} ms, slowest {times[-1]:.0f} ms")
