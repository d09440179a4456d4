"""The shape that every lesson has, and the book that they make."""

import re
from html import unescape

import nbformat
import pytest
from oracles import needs_flydsl

import flyviz as fv
from flyviz.course import export, lab
from flyviz.course.lessons import exercises

every_lesson = pytest.mark.parametrize("path", lab.notebooks(), ids=lambda path: path.stem)


def sources(path, kind):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def exercises_of(path):
    return re.findall(r'(?m)^fv\.check\(\s*"([\w-]+)"', "\n".join(sources(path, "code")))


@every_lesson
def test_a_lesson_is_prose_with_a_prediction_a_compiled_example_and_a_summary(path):
    prose = "\n".join(sources(path, "markdown"))
    assert 600 <= len(re.sub(r"(?s)```.*?```|\]\(.*?\)", " ", prose).split()) <= 1300
    assert "**Predict" in prose and "## What to remember" in prose
    assert re.search(r"fv\.lower|%%lower|fv\.Explorer", "\n".join(sources(path, "code")))
    assert len(exercises_of(path)) == prose.count("**Exercise ") >= 3
    assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells)


def test_each_exercise_is_asked_once():
    assert sorted(name for path in lab.notebooks() for name in exercises_of(path)) == sorted(exercises())


@needs_flydsl
@pytest.mark.parametrize("name", exercises())
def test_a_solution_is_right_and_an_answer_of_the_wrong_kind_gets_a_verdict(name):
    verdict = fv.check(name, eval(fv.solution(name).answer, {"fv": fv}))
    assert verdict, verdict
    assert not any(fv.check(name, answer) for answer in (..., None, "", "?", [], {}, 2.5, -(1 << 70), object(), b"\0"))
    assert fv.hint(name).answer == "" and fv.hint(name).words != fv.solution(name).words


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    notebooks = {path: export.executed(path) for path in lab.notebooks()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export, "executed", notebooks.__getitem__)
        return export.export(tmp_path_factory.mktemp("book"))[0].path.parent, notebooks


@needs_flydsl
@every_lesson
def test_a_lesson_runs_with_no_answer_given_and_no_raw_repr(path, book):
    for cell in book[1][path].cells:
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            assert output.get("name") != "stderr" and data.get("text/plain") != "Right."
            assert "text/html" in data or not re.match(r"[(\[{<']|\w+\(", data.get("text/plain", "")), cell.source


@needs_flydsl
@every_lesson
def test_a_chapter_stands_alone_and_says_that_its_pictures_are_stills(path, book):
    folder, _ = book
    page = (folder / f"{path.stem}.html").read_text()
    text = unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page))
    assert f'href="{path.stem}.html"' in (folder / "index.html").read_text()
    assert all((folder / link).exists() for link in re.findall(r'<a href="(?!https:|#)([^"#]+)', page))
    assert re.search('<svg|src=.data:image/|class="fv-row', page) and not re.search(r'<script|src="(?!data:)', page)
    assert "are stills" in text and not re.search(r"(?i)\bclick|\bhover|which is a bug", text)
    assert "`" not in re.search("<title>.*?</title>", page)[0]
    assert page.count("<summary>Solution</summary>") == len(exercises_of(path))
    assert "three dots" not in text


@needs_flydsl
def test_the_atlas_leads_back_to_the_book(book):
    assert 'href="index.html"' in (book[0] / "atlas.html").read_text()
