import datetime
from typing import Literal

import pytest

from rxvigil.pipelines.cdm.code_set import CodeSets
from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.document import Document
from rxvigil.pipelines.study.section import Section
from rxvigil.pipelines.study.validate import validate


class Prior(Section):
    variance: float | None = None
    family: Literal["normal", "laplace"] = "normal"


class Example(Study):
    outcomes: dict[str, CodeSets] | None = None
    drugs: Literal["all", "none"] | CodeSets = "all"
    prior: Prior = Prior()
    start: datetime.date | None = None
    first_only: bool = False


@pytest.fixture
def load(tmp_path):
    def load(text, head=b"design: example\n"):
        (tmp_path / "study.yaml").write_bytes(head + (text if isinstance(text, bytes) else text.encode()))
        return validate(Document(tmp_path / "study.yaml"), Example)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    def refusal(*arguments, **options):
        with pytest.raises(StudyError) as raised:
            load(*arguments, **options)
        assert str(raised.value).startswith(str(tmp_path / "study.yaml"))
        return str(raised.value).removeprefix(str(tmp_path / "study.yaml")).lstrip(",: ")

    return refusal


def test_codes_and_names_are_kept_as_typed(load):
    study = load("outcomes:\n  no: {codes: [042, 578.0, 578.10, 531*, 1e3, 0x1F, 12:30, on, 'null']}")
    assert study.outcomes["no"][0].codes == ("042", "578.0", "578.10", "531*", "1e3", "0x1F", "12:30", "on", "null")


def test_other_values_get_their_types(load):
    study = load("seed: 010\nprior: {variance: 1e-3}\nstart: 2004-09-30\nfirst_only: yes\ndrugs: none\noutcomes:")
    assert (study.seed, study.prior.variance, study.start) == (10, 0.001, datetime.date(2004, 9, 30))
    assert (study.first_only, study.drugs, study.outcomes) == (True, "none", None)


def test_paths_are_relative_to_the_study_and_read_the_environment(load, tmp_path, monkeypatch):
    monkeypatch.setenv("MONTH", "may: #1")
    assert load("output: runs/${MONTH}").output == tmp_path.resolve() / "runs" / "may: #1"


def test_anchors_and_merges(load):
    study = load("outcomes:\n  a: &a {codes: [1], settings: inpatient}\n  b: {codes: [2], <<: *a}\n  c: *a")
    assert study.outcomes["c"] == study.outcomes["a"]
    assert (study.outcomes["b"][0].codes, study.outcomes["b"][0].settings) == (("2",), ("inpatient",))


CLEAN = "design: example\noutcomes:\n  hémorragie: {codes: [042]}\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        CLEAN.replace("\n", "  \n\n").encode(),
        f"# A title\n---\n{CLEAN}...\n".encode(),
        b'{"design": "example",\n\t"outcomes": {"h\\u00e9morragie": {"codes": ["042"]}}}',
    ],
)
def test_the_file_as_editors_save_it(load, saved):
    assert load(saved, head=b"") == load(CLEAN, head=b"")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead: 1", "line 2: sead: unknown key; the nearest is 'seed'"),
        ("prior:\n  family: normal\n  Varience: 1", "line 4: prior.Varience: unknown key; the nearest is 'variance'"),
        ("outcomes:\n  a:\n    code: [1]", "line 4: outcomes.a.code: unknown key; the nearest is 'codes'"),
        ("outcomes:\n  a:\n  - codes: 1\n  - cohorts: 1", "line 5: outcomes.a[2].cohorts: unknown key; the nearest"),
        ("drugs:\n  concept: 1", "line 3: drugs.concept: unknown key; the nearest is 'concepts'"),
        ("drugs: some", "line 2: drugs: should be 'all' or 'none'; or a group of `key: value` pairs"),
        ("drugs: {settings: inpatient}", "line 2: drugs: a code set needs concepts, codes or a cohort"),
        ("drugs: {codes: [1],\n  settings: [home]}", "line 3: drugs.settings[1]: should be 'inpatient', 'emergency'"),
        ("seed: 1\n\nseed: 2", "line 4: 'seed' is already given on line 2"),
        ("seed: -1", "line 2: seed: should be greater than or equal to 0"),
        ("seed: 1,000", "line 2: seed: should be a whole number"),
        ("seed:", "line 2: seed: has no value"),
        ("prior:\n  variance: 0,25", "line 3: prior.variance: should be a number, with a point"),
        ("prior: {variance: nan}", "line 2: prior.variance: should be a finite number"),
        ("prior: normal", "line 2: prior: should be a group of `key: value` pairs, with keys such as variance"),
        ("variance: 1", "line 2: variance: unknown key; the nearest is 'prior.variance'"),
        ("start: 01/02/2004", "line 2: start: should be a date, written YYYY-MM-DD"),
        ("start: 20040930", "line 2: start: should be a date, written YYYY-MM-DD"),
        ("output: ${NO_SUCH_VARIABLE}/runs", "line 2: the environment variable NO_SUCH_VARIABLE is not set"),
        ("output: ~no_such_user/runs", "line 2: output: this path names an unknown user's home"),
        ("? [a]\n: 1", "line 2: a key must be a plain name"),
    ],
)
def test_a_fault_is_named_with_its_line(refusal, text, message):
    assert refusal(text).startswith(message)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("prior:\n\tvariance: 1", "spaces, not tabs"),
        ("prior: {variance: ${V}}", "put quotes around"),
        ("drugs: {codes: [1}", "brackets"),
        ("seed: 1\n---\nseed: 2", "line 3"),
        ("# hémorragie".encode("cp1252"), "save it again as UTF-8"),
    ],
)
def test_text_that_is_not_yaml(refusal, text, remedy):
    assert remedy in refusal(text)


@pytest.mark.parametrize("text", ["", "# nothing", "- a list", "words"])
def test_a_file_with_no_keys(refusal, text):
    assert "rxvigil init" in refusal(text, head=b"")


def test_a_missing_key_and_a_missing_file(refusal, tmp_path):
    assert refusal("seed: 1", head=b"") == "the key 'design' is missing"
    with pytest.raises(StudyError, match="No such file"):
        Document(tmp_path / "absent.yaml")


def doubling(form):
    return "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {form.replace('N', str(n))}\n" for n in range(25))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 1_000_001, "at most 1,000,000 bytes"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: " + "[" * 40 + "]" * 40, "at most 30 deep"),
        ("a: &a [*a]", "at most 30 deep"),
        ("a: &a {<<: *a}", "at most 30 deep"),
        (doubling("[*aN, *aN]"), "at most 200,000 values"),
        (doubling("{<<: [*aN, *aN]}"), "at most 200,000 values"),
        (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 50_000}]", "20,000,000 characters"),
    ],
    ids=["size", "endless", "nested", "loop", "merge loop", "aliases", "merges", "long aliases"],
)
def test_limits(refusal, text, limit):
    assert limit in refusal(text)
