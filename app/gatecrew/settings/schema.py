"""The JSON Schema of a repository's settings, for editors."""

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from gatecrew.settings import deploy, forms, repository

_SWITCHES = [spelling for word in ("yes", "no", "on", "off") for spelling in (word, word.title())]
_TIME = {"type": "string", "pattern": f"^{forms.TIME}$"}
_ENVIRONMENT = {"type": "string", "pattern": deploy.NAME}
_FORMS: dict[object, JsonSchemaValue] = {
    forms.approver: {"type": "string", "pattern": forms.APPROVER},
    forms.bot: {"type": "string", "pattern": forms.BOT},
    forms.variable: {"type": "string", "pattern": forms.VARIABLE},
    deploy.environment: _ENVIRONMENT,
    repository.gate: {"anyOf": [{"enum": list(deploy.DECISIONS)}, _ENVIRONMENT]},
}


def text() -> str:
    schema = repository.RepositorySettings.model_json_schema(schema_generator=_AsTyped)
    schema = {"$schema": _AsTyped.schema_dialect, **schema, "title": "gatecrew.yml"}
    return json.dumps(schema, indent=2) + "\n"


class _AsTyped(GenerateJsonSchema):
    """Describes what people may write, where pydantic would describe what it becomes."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") in (None, (), "") or isinstance(schema["default"], forms.Section):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """An editor takes `3.10` for a number and `true` for a switch; gatecrew takes both as text."""
        return {"type": ["string", "number", "boolean"]} | (
            {"minLength": 1} if "min_length" in schema else {}
        )

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [{"type": "boolean"}, {"enum": _SWITCHES}]}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        keys, values = (
            self.generate_inner(schema["keys_schema"]),
            self.generate_inner(schema["values_schema"]),
        )
        names = {"propertyNames": keys} if keys in _FORMS.values() else {}
        return {"type": "object", "additionalProperties": values, **names}

    def function_after_schema(self, schema: core_schema.AfterValidatorFunctionSchema) -> JsonSchemaValue:
        return dict(_FORMS.get(schema["function"]["function"]) or super().function_after_schema(schema))

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        long = super().function_before_schema(schema)
        name = {"type": "string", "minLength": 1}
        match schema["function"]["function"]:
            case forms.listed:
                return {"anyOf": [long, long["items"] | {"type": "string"}]}
            case forms.named:
                return {"anyOf": [long, {"type": "array", "items": name}, name]}
            case forms.one_command:
                return {"anyOf": [long, {"type": "array", "items": long, "minItems": 1}]}
            case forms.seconds:
                return {"anyOf": [long, _TIME]}
        return long

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        long = super().model_schema(schema)
        long.pop("title", None)
        short = getattr(schema["cls"], "short", "")
        return {"anyOf": [long, long["properties"][short]]} if short else long
