"""The JSON Schema of a study file as people write it, which is looser than the models that it is read into."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.section import OneOrMore

_VARIABLE = {"type": "string", "pattern": r"\$\{\w+\}"}


def study_schema(models: Mapping[str, type[Study]]) -> JsonSchemaValue:
    """Chooses by `design` with if and then, so that an editor reports only that design's faults."""
    references, shared = models_json_schema([(it, "validation") for it in models.values()], schema_generator=_AsWritten)
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "rxvigil study",
        "type": "object",
        "required": ["design"],
        "properties": {"design": {"enum": list(models)}},
        "allOf": [
            {
                "if": {"required": ["design"], "properties": {"design": {"const": name}}},
                "then": references[model, "validation"],
            }
            for name, model in models.items()
        ],
        **shared,
    }


class _AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        many = super().function_before_schema(schema)
        if schema["function"]["function"] is not OneOrMore.func:
            return many
        return {"anyOf": [many, many.get("items", {"not": {"type": "array"}})]}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """An editor reads the code 578.0 as a number."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _VARIABLE]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        """YAML 1.1 reads 1e-3 as text."""
        return {"anyOf": [super().float_schema(schema), {"type": "string", "pattern": r"^[-+\d.]+[eE]"}, _VARIABLE]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), {"enum": ["yes", "no", "on", "off"]}, _VARIABLE]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
