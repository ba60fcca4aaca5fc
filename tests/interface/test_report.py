import base64
import json
import os
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from decay_study import TEMPERATURES, decays, fit_law
from straight_lines import StraightLines

from symtask import InputError, Task, load, search
from symtask.export.mathml import to_mathml
from symtask.expressions.parser import parse

ODD = "<script>document.title=1</script><b>$\\x$ 日本 & \x1b"
# The page forbids scripts, so another one measures it in a frame.
PROBE = """<iframe src="report.html" width="900" height="700"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title, markup: all("script, b, link").length, rows: all("tbody tr").length,
    pictures: all("img").filter(img => img.naturalWidth > 300).map(img => img.alt),
    lowest: Math.min(...all("math").map(math => math.getBoundingClientRect().height)),
    width: page.documentElement.scrollWidth, height: page.documentElement.scrollHeight});
};
</script>"""
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


def in_browser(result, folder):
    result.report(folder / "report.html")
    (folder / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder / 'profile'}"]
    done = subprocess.run(
        [*command, (folder / "probe.html").as_uri()], capture_output=True, check=True, timeout=120
    )
    return json.loads(unescape(re.search("<pre>(.+?)</pre>", done.stdout.decode())[1]))


@pytest.fixture(scope="module")
def odd_names():
    X = pd.DataFrame({f"x {ODD}": np.arange(12.0), f"g {ODD}": [f"a {ODD}", "b"] * 6})
    classes = [ODD] * 6 + ["_plain"] * 6
    tasks = [
        Task(ODD, X, pd.Series(np.arange(12.0) ** 2, name=ODD), group=f"g {ODD}"),
        Task("kind", X, classes, kind="classification"),
    ]
    return search(tasks, algorithm=StraightLines(), holdout="random")


@needs_chromium
def test_names_stay_text_and_every_picture_shows(odd_names, tmp_path):
    page = in_browser(odd_names, tmp_path)
    assert page["title"].startswith(f"Formulas for {ODD[:-1]}\\x1b") and page["markup"] == 0
    assert page["pictures"] == ["Fits", "Residuals", "Size against error", "Transfer"]
    assert page["width"] <= 900 and page["lowest"] > 5
    text = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search("https?:|url\\(", text)
    fits = ElementTree.fromstring(base64.b64decode(re.search('base64,(.*?)"', text)[1]))
    assert any(words.startswith("<script>") for words in fits.itertext())


@needs_chromium
def test_two_hundred_groups_fit_on_a_few_screens(tmp_path):
    page = in_browser(fit_law(decays(np.linspace(20, 120, 200).round(1), rows=5)), tmp_path)
    assert page["rows"] == 200 and page["width"] <= 900 and page["height"] < 4000
    assert page["pictures"] == ["Fits", "Residuals"]


def test_the_command_writes_the_page_for_one_task(symtask, study, tmp_path):
    study.to_csv("study.csv", index=False)
    symtask("fit study.csv -t conc --ignore subject --report page.html -o model.json")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert f"<code>{load('model.json')['conc'].formula}</code>" in page and page.count("<img") == 3


def test_plots_are_matplotlib_figures(tmp_path):
    table = decays(TEMPERATURES)
    result = fit_law(table)
    [axes] = result.plot(tasks="44").axes
    time, curve = axes.lines[0].get_data()
    assert curve == pytest.approx(result[44].predict({"time": time}))
    assert axes.collections[1].get_offsets()[:, 1].sum() == pytest.approx(
        table["conc"][table["temp"] == 44].sum()
    )
    result.save(tmp_path / "model.json")
    with pytest.raises(InputError, match="saved model does not keep"):
        load(tmp_path / "model.json").plot("residuals")
    assert len(plt.get_fignums()) == 1
    plt.close("all")


def test_a_notebook_gets_tables_with_names_as_text(odd_names):
    view = odd_names._repr_html_()
    assert "&lt;script&gt;" in view and "<script" not in view and "<math" in view


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a - (b - 2)*-3", "a-(b-2)·(-3)"),
        ("-(a + b)**2 - (c + 2.5e-7)", "-(a+b)2-(c+2.5*10-7)"),
        ('abs("<x>")*heaviside(log(x), 1)', "|<x>|·[log(x)≥0]"),
    ],
)
def test_typeset_formulas_keep_their_brackets(text, shown):
    tree = ElementTree.fromstring(f"<p>{to_mathml(parse(text)).replace('<wbr>', '')}</p>")
    plain = str.maketrans("\N{MINUS SIGN}\N{MULTIPLICATION SIGN}", "-*")
    assert "".join(tree.itertext()).translate(plain) == shown
