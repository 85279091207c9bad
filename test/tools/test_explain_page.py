"""The page of `unspool explain --html`: its data, and what a user sees of it in a headless browser."""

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
TIMES = "\N{MULTIPLICATION SIGN}"
HOSTILE = "<img src=x onerror=\"document.title='run'\"><!--<script>"
ADD = f"/block/dense</script>/*DATA*/*STAGES*/{HOSTILE}"
TANH = f"/block/{'a_long_start_' * 9}end"
# A probe is appended to the page. It clicks as a user would, and writes down in `seen` what is then on show.
PROBE = """<script>
addEventListener("load", () => setTimeout(() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((found) => found.checkVisibility());
  const texts = (selector) => all(selector).map((found) => found.textContent);
  const selectors = ["#details p", "#tree .row", "#tree .chosen", "#torch .lit", "#linalg .lit", "#loops .lit",
    "#ports .line", "#parts .line", "#refusals .line", ".box", ".box.chosen", ".caption", "#trail button"];
  const state = () => Object.fromEntries(selectors.map((selector) => [selector, texts(selector)]));
  const find = (selector, text) => all(selector).find((found) => found.textContent.includes(text));
  const click = (selector, text) => (find(selector, text).click(), state());
  const seen = { opened: state() };
  STEPS
  Object.assign(seen, { title: document.title, images: document.images.length });
  document.body.replaceChildren(Object.assign(document.createElement("pre"), { textContent: JSON.stringify(seen) }));
}, 100));
</script>"""
TOUR = """
  seen.module = click("#tree .row", "block");
  seen.arrows = document.querySelectorAll("#arrows g").length;
  seen.box = click(".box", "Tanh");
  const name = find(".box .ending", "a_long_start");
  const [frame, text] = [name, name.firstChild].map((found) => found.getBoundingClientRect());
  seen.overhang = { start: frame.left - text.left, end: text.right - frame.right };
  seen.shares = ["MatMul", "Add", "Tanh"].map((op) => click(".box .title", op)["#details p"].join("\\n"));
  click("#tabs button", "Stages");
  seen.add = click("#tree .row .kind", "Add");
  seen.tanh = click("#torch .row", "torch.tanh");
  seen.cut = all(".row").filter((row) => row.scrollWidth > row.clientWidth + 1).length;
  const search = document.getElementById("search");
  search.value = "to-gemm";
  search.dispatchEvent(new Event("input"));
  seen.filtered = state();
"""


def explain(proto, folder, *flags):
    onnx.save(proto, folder / "model.onnx")
    assert main(["explain", str(folder / "model.onnx"), "--html", str(folder / "page.html"), *flags]) == 0
    return folder / "page.html"


def data_of(page):
    return json.loads(re.search(r'id="data" type="application/json">(.*?)</script>', page.read_text())[1])


def arrows_of(data):
    """The arrows of the first picture, between labels."""
    picture = data["pictures"][0]
    labels = [data["labels"][box[0]] for box in picture["boxes"]]
    return {(labels[tail], labels[head]) for tail, head, _ in picture["arrows"]}


def browse(page, steps):
    if BROWSER is None:
        pytest.skip("there is no Chromium on PATH")
    probed = page.with_name("probed.html")
    probed.write_text(page.read_text().replace("</body>", f"{PROBE.replace('STEPS', steps)}</body>"))
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--window-size=1800,1200"]
    flags += [f"--user-data-dir={page.parent / 'profile'}", "--virtual-time-budget=2000", "--dump-dom"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    done = subprocess.run([BROWSER, *flags, probed.as_uri()], capture_output=True, text=True, timeout=120, check=True)
    return json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", done.stdout)[1]))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    nodes = "m = MatMul(x, w) a = Add(m, b) t = Tanh(a) y = Neg(t)"
    proto = graph_model(nodes, {"x": noise(16, 64)}, {"w": noise(64, 32), "b": noise(32)})
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    for node, name in zip(proto.graph.node, ["/block/MatMul", ADD, TANH, "/Neg"]):
        node.name = name
    np.save(folder / "x.npy", noise(48, 64))
    return explain(proto, folder, "-i", str(folder / "x.npy"))


@pytest.fixture(scope="module")
def seen(page):
    return browse(page, TOUR)


def test_the_page_is_self_contained(page):
    assert not re.search(r"<\w+ [^>]*\b(src|href)=|@import|url\(|https?:", page.read_text())


def test_it_opens_on_a_summary_that_names_the_sizes(seen):
    opened = seen["opened"]
    assert opened["#ports .line"][0] == f"inputxfloat32[rows, 64]48{TIMES}64"
    assert opened["#ports .line"][1].endswith(f"48{TIMES}32")
    assert opened[".box"] == []


def test_a_module_has_the_totals_of_its_nodes(seen):
    assert seen["module"]["#details p"][0] == "block   3 nodes, 8.32 kB"
    (total,) = re.findall(r"([\d.]+)% of the run time", seen["module"]["#details p"][1])
    shares = [float(share) for details in seen["shares"] for share in re.findall(r"([\d.]+)% of the run time", details)]
    assert sum(shares) == pytest.approx(float(total), abs=0.2)
    assert 10 < sum(shares) < 101  # A kernel's time is counted once.


def test_the_graph_has_shapes_and_times(seen):
    state = seen["box"]
    assert (len(state[".box"]), seen["arrows"]) == (6, 5)
    assert any(re.fullmatch(f"MatMul[\\d.]+ .?sMatMul48{TIMES}32", box) for box in state[".box"])
    assert state[".caption"][0].startswith("block")
    assert state[".box.chosen"][0].startswith("Tanh")
    assert state["#tree .chosen"][0].startswith("Tanh")


def test_a_long_name_loses_its_start(seen):
    assert seen["overhang"]["start"] > 100
    assert abs(seen["overhang"]["end"]) < 2


def test_selecting_a_node_lights_up_what_it_became(seen):
    state = seen["add"]
    assert any("torch.linear" in line for line in state["#torch .lit"])
    assert not any("torch.tanh" in line for line in state["#torch .lit"])
    assert any("arith.addf" in line for line in state["#linalg .lit"])
    details = "\n".join(state["#details p"])
    assert state["#loops .lit"]
    assert "by matmul-add-to-gemm" in details
    assert re.search(r"It runs in matmul, with .*MatMul", details)


def test_selecting_a_line_finds_its_node(seen):
    assert seen["tanh"]["#tree .chosen"][0].startswith("Tanh")


def test_the_filter_knows_rewrites(seen):
    assert [row[:3] for row in seen["filtered"]["#tree .row"]] == ["Mat", "Add"]


def test_names_stay_text(seen):
    assert seen["add"]["#details p"][0].startswith(f"Add {ADD} ")
    assert any(HOSTILE in box for box in seen["box"][".box"])
    assert (seen["title"], seen["images"]) == ("model.onnx", 0)


def test_no_line_is_cut(seen):
    assert seen["cut"] == 0


def test_a_large_graph_is_opened_a_run_at_a_time(tmp_path):
    chain = " ".join(f"v{at + 1} = my.Step(v{at})" for at in range(1200))
    page = explain(graph_model(chain, {"v0": noise(2)}, outputs=["v1200"]), tmp_path)
    seen = browse(page, 'seen.top = click("#tabs button", "Graph"); seen.run = click(".box", "nodes 120 to 239");')
    assert len(seen["opened"]["#tree .row"]) == 10
    assert len(seen["top"][".box"]) == 10 + 2
    assert seen["run"]["#trail button"] == ["model.onnx", "nodes 120 to 239"]
    assert seen["run"][".box"][120:] == ["fromnodes 0 to 119", "tonodes 240 to 359"]


def test_kept_ops_and_near_misses_are_shown(tmp_path, capsys):
    nodes = "s = Softmax(x) e = Erf(s) a = Add(e, one) m = Mul(s, a) y = Mul(m, half)"
    constants = {"one": np.float32(1), "half": np.float32(0.5)}
    page = explain(graph_model(nodes, {"x": noise(4, 8)}, constants), tmp_path, "--keep", "softmax,gelu")
    assert re.search(r"Kept.*\n.*1 x Softmax", capsys.readouterr().out)
    assert "it is no gelu" in page.read_text()


def test_shapes_have_the_names_of_sizes_if_nothing_is_run(tmp_path):
    proto = graph_model("t = Transpose(x) y = Concat<axis = 0>(t, t)", {"x": noise(2, 3)}, symbolic=True)
    results = data_of(explain(proto, tmp_path, "--no-profile"))["results"]
    assert [results[node]["sizes"] for node in "01"] == [["x_1", "x_0"], ["?", "x_0"]]


def test_modules_come_from_pytorchs_notes_and_a_stray_joins_its_reader(tmp_path):
    proto = graph_model("[a] p = Exp(x) [b] q = Neg(p) [c] r = Abs(q) [d] y = Sin(r)", {"x": noise(2)})
    for node, scopes in zip(proto.graph.node[1:], [["net.layers.0"], ["net.layers.0", "net.layers.0.act"], []]):
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=str(["", *scopes, "fx_name"]))
    data = data_of(explain(proto, tmp_path, "--no-profile"))
    labels = [[data["labels"][child] for child in children] for children in data["children"]]
    assert labels == [["net/layers.0", "d"], ["a", "b", "act/c"]]


def test_a_subgraph_is_wired_to_what_it_reads_and_to_its_node(tmp_path):
    branches = "then_branch = a () => (p) { [sin] p = Sin(e) }, else_branch = b () => (q) { [cos] q = Cos(x) }"
    proto = graph_model(f"[exp] e = Exp(x) [if] y = If<{branches}>(c)", {"x": noise(2), "c": np.array(True)})
    assert arrows_of(data_of(explain(proto, tmp_path, "--no-profile"))) == {
        *[("x", "exp"), ("exp", "sin"), ("x", "cos")],
        *[("c", "if"), ("sin", "if"), ("cos", "if"), ("if", "y")],
    }


def test_a_model_with_no_node_has_a_page(tmp_path):
    page = explain(graph_model([], {"x": noise(2)}, outputs=["x"]), tmp_path, "--no-profile")
    seen = browse(page, 'seen.graph = click("#tabs button", "Graph");')
    assert len(seen["opened"]["#ports .line"]) == 2
    assert seen["graph"]["#details p"][0] == "model.onnx   0 nodes"


def test_nodes_have_the_colours_of_their_parts_and_the_host_gives_its_reason(tmp_path, capsys):
    # Two nodes have one name, and are in different parts.
    nodes = "[same] a = Exp(x) [neg] b = Neg(a) [soft] c = Softmax(b) [same] y = Exp(c)"
    page = explain(graph_model(nodes, {"x": noise(2, 3)}), tmp_path, "--for", "Exp,Neg", "--no-profile")
    printed = capsys.readouterr().out
    assert "For Exp,Neg: 2 parts\n  part_0, of 2 nodes: 'same', 'neg'\n  part_1, of 1 node: 'same#2'\n" in printed
    (reason,) = re.findall(r"Left on the host: 1 node\n +1 x Softmax: (.+)\n +at 'soft'", printed)

    steps = """
      seen.softmax = click("#refusals .line", "Softmax");
      seen.colours = all(".box:not(.neighbour)").map((box) => getComputedStyle(box).backgroundImage);
    """
    seen = browse(page, steps)
    assert seen["opened"]["#parts .line"] == ["host1 node", "part_02 nodes", "part_11 node"]
    assert seen["softmax"][".box.chosen"][0].endswith("host")
    assert f"host  {reason}" in seen["softmax"]["#details p"]
    first, neg, softmax, last = seen["colours"]
    assert first == neg
    assert len({first, softmax, last, "none"}) == 4


def test_an_unknown_back_end_is_an_error(tmp_path, capsys):
    onnx.save(graph_model("y = Exp(x)", {"x": noise(2)}), tmp_path / "model.onnx")
    assert main(["explain", str(tmp_path / "model.onnx"), "--for", "tossa"]) == 1
    assert "'tossa'" in capsys.readouterr().err
