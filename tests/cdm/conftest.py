import pytest


@pytest.fixture(scope="session")
def vocabulary():
    """Two ingredients with their products and classes, a vaccine, and a few conditions."""
    concept = """
        concept | name               | domain    | vocabulary | class            | standard | code
        1       | warfarin           | Drug      | RxNorm     | Ingredient       | S        |
        2       | aspirin            | Drug      | RxNorm     | Ingredient       | S        |
        11      | warfarin tablet    | Drug      | RxNorm     | Clinical Drug    | S        |
        21      | aspirin tablet     | Drug      | RxNorm     | Clinical Drug    | S        |
        22      | aspirin cream      | Drug      | RxNorm     | Clinical Drug    | S        |
        12      | warfarin / aspirin | Drug      | RxNorm     | Clinical Drug    | S        |
        30      | flu vaccine        | Drug      | CVX        | CVX              | S        |
        41      | warfarin           | Drug      | ATC        | ATC 5th          | C        | B01AA03
        42      | Antagonists        | Drug      | ATC        | ATC 4th          | C        | B01AA
        43      | Antiplatelets      | Drug      | ATC        | ATC 4th          | C        | B01AC
        44      | Salicylates        | Drug      | ATC        | ATC 4th          | C        | N02BA
        100     | Bleeding           | Condition | SNOMED     | Clinical Finding | S        |
        101     | Gastric bleeding   | Condition | SNOMED     | Clinical Finding | S        |
        102     | Bleeding ulcer     | Condition | SNOMED     | Clinical Finding | S        |
        109     | GI haemorrhage     | Condition | ICD10CM    | Billing code     |          | K92.2
        200     | Endoscopy          | Procedure | SNOMED     | Procedure        | S        |
    """
    below = {1: [11, 12], 2: [21, 22, 12], 41: [1, 11], 42: [1, 11], 43: [1, 2], 44: [2], 100: [101], 101: [102]}
    ancestry = [{"ancestor": top, "descendant": low, "steps": 1} for top, lows in below.items() for low in lows]
    return {"concept": concept, "concept_ancestor": [*ancestry, {"ancestor": 100, "descendant": 102, "steps": 2}]}
