"""The page of `unspool explain --html`, in a headless browser."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

from support.models import graph_model, noise
from unspool.tools.main import main

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
HOSTILE = "</script><img src=x onerror=\"document.title='run'\"> /*DATA*/ <!--"
# Appended to the page: clicks as a user would, and writes down what is then on show.
PROBE = """<script>
addEventListener("load", () => setTimeout(() => {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((found) => found.textContent);
  const state = () => Object.fromEntries(
    ["#details p", ".chosen", "#onnx .row", "#torch .lit", "#linalg .lit", "#loops .lit"].map((s) => [s, texts(s)]));
  const click = (selector, text) => {
    [...document.querySelectorAll(selector)].find((row) => row.textContent.includes(text)).click();
    return state();
  };
  const seen = { add: click("#onnx .row", "Add"), tanh: click("#torch .row", "torch.tanh") };
  seen.shares = ["MatMul", "Add", "Tanh"].map((op) => click("#onnx .row", op)["#details p"].join("\\n"));
  seen.cut = [...document.querySelectorAll(".row")].filter((row) => row.scrollWidth > row.clientWidth + 1).length;
  const search = document.getElementById("search");
  search.value = "to-gemm";
  search.dispatchEvent(new Event("input"));
  Object.assign(seen, { filtered: state(), title: document.title, images: document.images.length });
  document.body.replaceChildren(Object.assign(document.createElement("pre"), { textContent: JSON.stringify(seen) }));
}, 100));
</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    proto = graph_model(
        "m = MatMul(x, w) a = Add(m, b) y = Tanh(a)", {"x": noise(16, 64)}, {"w": noise(64, 32), "b": noise(32)}
    )
    proto.graph.node[1].name = HOSTILE
    onnx.save(proto, folder / "model.onnx")
    assert main(["explain", str(folder / "model.onnx"), "--html", str(folder / "page.html")]) == 0
    return folder / "page.html"


@pytest.fixture(scope="module")
def seen(page):
    if BROWSER is None:
        pytest.skip("there is no Chromium on PATH")
    probed = page.with_name("probed.html")
    probed.write_text(page.read_text().replace("</body>", f"{PROBE}</body>"))
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--window-size=1400,900"]
    flags += [f"--user-data-dir={page.parent / 'profile'}", "--virtual-time-budget=2000", "--dump-dom"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    done = subprocess.run([BROWSER, *flags, probed.as_uri()], capture_output=True, text=True, timeout=120, check=True)
    return json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", done.stdout)[1]))


def test_the_page_is_self_contained(page):
    assert not re.search(r"<\w+ [^>]*\b(src|href)=|@import|url\(", page.read_text())


def test_selecting_a_node_lights_up_what_it_became(seen):
    state = seen["add"]
    assert any("torch.linear" in line for line in state["#torch .lit"])
    assert not any("torch.tanh" in line for line in state["#torch .lit"])
    assert any("arith.addf" in line for line in state["#linalg .lit"])
    assert state["#loops .lit"]
    details = "\n".join(state["#details p"])
    assert "by matmul-add-to-gemm" in details
    assert re.search(r"It runs in matmul, with .*MatMul", details)


def test_selecting_a_line_finds_its_node(seen):
    assert seen["tanh"][".chosen"][0].startswith("Tanh")


def test_the_filter_knows_rewrites(seen):
    assert [row[:3] for row in seen["filtered"]["#onnx .row"]] == ["Mat", "Add"]


def test_names_stay_text(seen):
    assert seen["add"]["#details p"][0] == f"Add {HOSTILE}"
    assert (seen["title"], seen["images"]) == ("model.onnx", 0)


def test_a_kernels_time_is_counted_once(seen):
    shares = [float(share) for details in seen["shares"] for share in re.findall(r"([\d.]+)% of the run time", details)]
    assert 10 < sum(shares) < 101


def test_no_line_is_cut(seen):
    assert seen["cut"] == 0


def test_kept_ops_and_near_misses_are_shown(tmp_path, capsys):
    nodes = "s = Softmax(x) e = Erf(s) a = Add(e, one) m = Mul(s, a) y = Mul(m, half)"
    constants = {"one": np.float32(1), "half": np.float32(0.5)}
    onnx.save(graph_model(nodes, {"x": noise(4, 8)}, constants), tmp_path / "model.onnx")
    page = tmp_path / "page.html"
    assert main(["explain", str(tmp_path / "model.onnx"), "--keep", "softmax,gelu", "--html", str(page)]) == 0
    assert re.search(r"Kept.*\n.*1 x Softmax", capsys.readouterr().out)
    assert "it is no gelu" in page.read_text()
