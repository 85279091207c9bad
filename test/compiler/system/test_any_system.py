"""What rests on the layer for the system. These run on Linux, and test_windows.py runs them again under Wine."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import unspool
from support.loops import ENDLESS, parse
from support.models import graph_model, noise
from unspool import system
from unspool.driver import cache
from unspool.files import write_atomically
from unspool.tools.main import main

SCORER = Path(__file__).parents[3] / "examples" / "scorer.onnxtxt"
WEIGHTS = noise(600, 500) / 25


def save_layer(path, weights=WEIGHTS):
    """Its file and its compiled form are both large enough to be mapped."""
    onnx.save(graph_model("y = MatMul(x, w)", {"x": noise(3, 600)}, {"w": weights}, symbolic=True), path)
    return path


def is_right(layer, rows, weights=WEIGHTS):
    x = noise(rows, 600)
    return np.allclose(layer(x)[0], x @ weights, atol=1e-3)


def test_the_processor_is_described():
    assert 1 <= system.processor_count() <= os.cpu_count()
    assert system.data_cache_bytes(1) <= system.data_cache_bytes(2) < 2**30
    assert system.data_cache_bytes(9) == 0


def test_threads_call_one_model_at_once(tmp_path):
    layer = unspool.compile(save_layer(tmp_path / "m.onnx"), threads=3)
    with ThreadPoolExecutor(6) as callers:
        assert all(callers.map(lambda rows: is_right(layer, rows), [1, 2, 7, 64, 301] * 20))


def test_a_new_process_runs_a_pickle(tmp_path):
    layer = unspool.compile(save_layer(tmp_path / "m.onnx"), threads=2)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        (y,) = pool.submit(layer, noise(70, 600)).result()
    np.testing.assert_array_equal(y, pickle.loads(pickle.dumps(layer))(noise(70, 600))[0])


def test_ctrl_c_that_arrives_on_another_thread_stops_a_call():
    """On Windows it always does."""
    model = unspool.compile(parse(ENDLESS))
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
                model(True)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert not model(False)[0]


def test_entries_of_the_cache_are_replaced_and_deleted_under_a_model(tmp_path, monkeypatch):
    folder = tmp_path / "my cache é"
    monkeypatch.setenv("UNSPOOL_CACHE", str(folder))
    path = save_layer(tmp_path / "m.onnx")
    cold = unspool.compile(path)
    steps = []
    warm = unspool.compile(path, progress=steps.append)
    assert not steps

    large = [*folder.glob("*.model"), *folder.glob("*.source")]
    assert len(large) == 2
    for entry in large:
        with write_atomically(entry) as file:
            file.write(b"damaged")
        assert entry.read_bytes() == b"damaged"
    again = unspool.compile(path)
    mapped = unspool.compile(path)
    for entry in large:
        entry.unlink()

    save_layer(path, -WEIGHTS)
    assert is_right(unspool.compile(path), 5, -WEIGHTS)
    assert all(is_right(layer, 9) for layer in (cold, warm, again, mapped, pickle.loads(pickle.dumps(warm))))


def test_the_cache_is_where_the_system_keeps_caches(tmp_path, monkeypatch):
    monkeypatch.delenv("UNSPOOL_CACHE")
    monkeypatch.setenv("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME", str(tmp_path))
    assert cache.folder() == tmp_path / "unspool"


def test_paths_with_spaces_accents_and_equals_signs(tmp_path, capsys):
    folder = tmp_path / "Mes modèles 模型 a=b"
    folder.mkdir()
    layer = save_layer(folder / "couche é.onnx")
    np.save(folder / "entrée.npy", noise(4, 600))
    text = folder / "étape.mlir"
    assert main(["compile", str(layer), "-o", str(text), "--weights", str(tmp_path / "poids é.safetensors")]) == 0
    assert b"\r" not in text.read_bytes()
    for given in (f"x={folder / 'entrée.npy'}", str(folder / "entrée.npy")):
        assert main(["run", str(text), "-i", given, "-o", str(folder / "résultat.npy")]) == 0
        np.testing.assert_allclose(np.load(folder / "résultat.npy"), noise(4, 600) @ WEIGHTS, atol=1e-3)
    assert main(["run", str(text), "-i", str(folder / "absent.npy")]) == 1
    assert f"cannot read '{folder / 'absent.npy'}'" in capsys.readouterr().err


def command(*arguments):
    return [sys.executable, "-m", "unspool.tools.main", *map(str, arguments)]


def test_pipes_get_utf_8_and_line_feeds(tmp_path):
    model = graph_model("y = Relu(x)", {"x": noise(2)})
    model.graph.output[0].name = model.graph.node[0].output[0] = "größe 出力"
    onnx.save(model, tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", noise(2))
    printed = subprocess.check_output(command("run", tmp_path / "m.onnx", "-i", tmp_path / "x.npy"))
    assert "größe 出力" in printed.decode() and b"\r" not in printed
    complaint = subprocess.run(command("run", "出力.onnx"), capture_output=True).stderr
    assert complaint.decode() == "unspool: error: cannot read '出力.onnx': No such file or directory\n"
    onnx.checker.check_model(subprocess.check_output(command("optimize", SCORER, "-o", "-")))


def test_a_reader_that_goes_away_is_no_error(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command("compile", save_layer(tmp_path / "m.onnx")), **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_the_shell_gets_a_path_as_one_word(tmp_path):
    path = tmp_path / "a b & c.py"
    path.write_text("raise SystemExit(7)")
    line = f"{system.shell_word(sys.executable)} {system.shell_word(str(path))}"
    assert subprocess.run(line, shell=True).returncode == 7
    assert system.shell_words(line) == [sys.executable, str(path)]
