"""What holds for every report."""

import html
import re
from xml.etree import ElementTree

import pytest
import yaml

from rxvigil.pipelines.report.closing import rerun
from rxvigil.pipelines.runner import code
from rxvigil.pipelines.runner.job import load_job
from support.cli import contents


def test_it_is_one_small_file_that_fetches_nothing(report_of, each_study):
    page = report_of(each_study)
    addresses = [value for _, each in page.tags for name, value in each.items() if name in ("src", "href")]
    assert all(address.startswith("#") for address in addresses)
    assert not re.search(r"url\(|@import", page.html)
    assert len(page.html) < 400_000


def test_no_missing_number_shows_through(report_of, each_study):
    page = report_of(each_study)
    assert not re.findall(r"\b(?:nan|inf|None)\b", page.text)
    assert not [each["d"] for tag, each in page.tags if tag == "path" and re.search("nan|inf", each["d"])]


def test_every_figure_is_also_a_file(report_of, each_study):
    page = report_of(each_study)
    assert page.figures == {each["id"] for tag, each in page.tags if tag == "figure"}
    for path in (page.folder / "figures").iterdir():
        assert ElementTree.parse(path).getroot().tag == "{http://www.w3.org/2000/svg}svg"
        assert path.read_text(encoding="utf-8") in page.html


@pytest.mark.parametrize("study", ["long names", "pooled periods"])
def test_names_stay_text(report_of, study):
    page = report_of(study)
    assert report_of.hostile in page.text
    assert "img" not in {tag for tag, _ in page.tags}


def test_the_printed_study_is_the_one_that_was_run_without_its_folders(report_of, each_study):
    page = report_of(each_study)
    assert "private_folder" not in page.html
    printed = report_of.data / "printed.yaml"
    printed.write_text(html.unescape(re.search("<pre>(.*)</pre>", page.html, re.DOTALL)[1]), encoding="utf-8")
    assert load_job(printed).study == load_job(page.run.output.parent / "study.yaml").study


def test_a_server_is_named_without_its_host_or_user(tmp_path):
    study = tmp_path / "study.yaml"
    study.write_text("design: sccs\ncdm: postgresql://ann@warehouse:5432/claims?sslkey=/k\noutcomes: {a: {codes: 042}}")
    *_, printed = rerun(load_job(study).study)
    assert yaml.safe_load(printed.text)["cdm"] == {"main": {"source": "postgresql://HOST/claims"}}


@pytest.mark.parametrize("study", ["contrast", "initiators"])
def test_the_bytes_do_not_depend_on_the_threads(report_of, study):
    one, two = (report_of(study, "--threads", threads) for threads in ("1", "2"))
    assert one.html == two.html
    assert contents(one.folder / "figures") == contents(two.folder / "figures")


@pytest.mark.parametrize("design", ["sccs", "hdps"])
@pytest.mark.parametrize("edited", ["report.css", "figure.svg", "forest.py", "methods.py"])
def test_new_report_code_makes_the_results_out_of_date(monkeypatch, design, edited):
    def digest():
        code._read.cache_clear()
        return code.code_digest(f"rxvigil.pipelines.{design}.design")

    before, read = digest(), code.Path.read_bytes
    with monkeypatch.context() as patch:
        patch.setattr(code.Path, "read_bytes", lambda path: read(path) + b" " * (path.name == edited))
        after = digest()
    assert after != digest() == before
