"""A JSON Schema of configs, from the settings that check them, for completion in editors."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from causalrun.config.run import RunSettings
from causalrun.config.survey import SurveySettings
from causalrun.core import plugins
from causalrun.core.settings import listed, not_boolean
from causalrun.providers.agents import AgentEntry

_ANYTHING: JsonSchemaValue = {}


def schema() -> dict[str, Any]:
    """For every study that is known, installed plugins included. `study` decides which keys apply."""
    studies = {name: plugins.find("studies", name) for name in plugins.names("studies")}
    models: list[type[BaseModel]] = [
        RunSettings,
        AgentEntry,
        SurveySettings,
        *(part for one in studies.values() for part in (one.design, one.options)),
    ]
    links, whole = models_json_schema([(model, "validation") for model in models], schema_generator=_AsTyped)

    def keys(model: type[BaseModel]) -> dict[str, Any]:
        found: dict[str, Any] = whole["$defs"][links[model, "validation"]["$ref"].rpartition("/")[2]]
        return found

    keys(AgentEntry)["properties"]["provider"] = {
        "anyOf": [{"enum": plugins.names("providers")}, {"type": "string"}]
    }
    common = keys(RunSettings)["properties"] | {
        "study": {"description": "What is asked.", "anyOf": [{"enum": list(studies)}, {"type": "string"}]},
        "agents": {"description": "Who is asked.", "type": "array", "items": links[AgentEntry, "validation"]},
        "survey": {
            "description": "How the items are given to people.",
            **links[SurveySettings, "validation"],
        },
        "plugins": {"description": "Python files that add a study, provider, answer type or model."},
    }
    cases = []
    for name, study in studies.items():
        own = keys(study.design)
        own["properties"]["instructions"] = _either(own["properties"]["instructions"], {"type": "string"})
        analysis = {"analysis": _either(links[study.options, "validation"], {"type": "null"})}
        then = own | {"properties": dict.fromkeys(common, _ANYTHING) | own["properties"] | analysis}
        cases.append({"if": {"properties": {"study": {"const": name}}, "required": ["study"]}, "then": then})
    head = {"$schema": _AsTyped.schema_dialect, "title": "A causalrun config", "type": "object"}
    return head | {"required": ["study"], "properties": common, "allOf": cases} | whole


class _AsTyped(GenerateJsonSchema):
    """Describes values as users may type them, which is before any shorthand is expanded."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        full, function = self.generate_inner(schema["schema"]), schema["function"]["function"]
        if function is listed:
            return _either(full, full["items"])
        # Any other shorthand may have any form, so the full one is only offered.
        return full if function is not_boolean or inspect.ismethod(function) else _either(full, _ANYTHING)

    def function_plain_schema(self, schema: Any) -> JsonSchemaValue:
        return {}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        found, model = super().model_schema(schema), schema["cls"]
        found.pop("description", None)
        for base in reversed(model.__mro__):
            for name, text in _field_docs(base).items():
                if name in model.model_fields and (
                    key := model.model_fields[name].alias or name
                ) in found.get("properties", ()):
                    found["properties"][key]["description"] = text
        return found

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _either(full: JsonSchemaValue, other: JsonSchemaValue) -> JsonSchemaValue:
    return {"anyOf": [full, other]} | {key: full[key] for key in ("description",) if key in full}


@cache
def _field_docs(model: type) -> dict[str, str]:
    """The docstring under each field. pydantic can read these too, but would do so at every start."""
    try:
        (definition,) = ast.parse(dedent(inspect.getsource(model))).body
    except (OSError, TypeError):
        return {}
    return {
        field.target.id: " ".join(str(text.value.value).split())
        for field, text in pairwise(getattr(definition, "body", ()))
        if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name)
        if isinstance(text, ast.Expr) and isinstance(text.value, ast.Constant)
    }
