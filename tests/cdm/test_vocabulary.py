import pytest

from rxvigil.pipelines.cdm.code_set import CodeSet
from rxvigil.pipelines.cdm.vocabulary import AtcFigures
from support.cdm import opened, rows_of, write_cdm


@pytest.fixture(scope="module")
def cdm(tmp_path_factory, vocabulary):
    fills = "person | concept | start | code\n1 | 12 | 0 | 0001\n1 | 0 | 0 | 0002"
    with opened(write_cdm(tmp_path_factory.mktemp("cdm"), drug_exposure=fills, **vocabulary)) as cdm:
        yield cdm


def test_names(cdm):
    assert cdm.concept_names([2, 1, 999]) == {1: "warfarin", 2: "aspirin"}


def test_a_shared_name_means_the_standard_concept(cdm):
    assert [concept.concept_id for concept in cdm.vocabulary.look_up(["Warfarin"])["Warfarin"]] == [1]


def test_children_are_one_step_down(cdm):
    assert cdm.children("bleeding") == {101: "Gastric bleeding"}


def test_search_by_words_code_or_id(cdm):
    def found(words):
        return cdm.search_concepts(words)["concept_id"].to_pylist()

    assert found("bleeding") == [100, 102, 101]
    assert found("TABLET war") == [11]
    assert found("k922") == found("109") == [109]
    assert found("%") == []


def test_the_ingredients_of_a_set(cdm):
    sets = {
        "ingredient": {"concepts": "warfarin"},
        "product": {"concepts": 22},
        "combination": {"concepts": 12},
        "class": {"concepts": 42},
        "vaccine": {"concepts": 30},
        "code": {"codes": "000*"},
        "condition": {"concepts": 100},
    }
    assert cdm.ingredients({name: [CodeSet(**keys)] for name, keys in sets.items()}) == {
        "ingredient": [1],
        "product": [2],
        "combination": [1, 2],
        "class": [1],
        "vaccine": [30],
        "code": [1, 2],
        "condition": [],
    }


def test_an_ingredient_with_an_atc_code_of_its_own_takes_no_class_from_combinations(cdm):
    figures = cdm.atc_classes("classes", 4, [1, 2, 30])
    assert rows_of(cdm, "classes") == [
        (1, "B01AA", "Antagonists"),
        (2, "B01AC", "Antiplatelets"),
        (2, "N02BA", "Salicylates"),
    ]
    assert figures == AtcFigures(drugs=3, unmapped=1, in_several=1, most_classes=2)


def test_drugs_are_coded_as_ingredients_and_unmapped_ones_by_source_code(cdm):
    cdm.coded_records("codes", "drug")
    assert [row[2] for row in rows_of(cdm, "codes")] == ["0002", "1", "2"]
