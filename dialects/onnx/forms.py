"""ONNX's schemas, grouped into forms: runs of versions of an op in which each later one can stand for the earlier."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, cast

from onnx import AttributeProto, defs, helper
from onnx.defs import OpSchema

# Versions whose meaning changed although their inputs and attributes did not show it.
_SILENT_CHANGES = {
    ("Dropout", 10),  # the mask became boolean
    ("GroupNormalization", 21),  # scale and bias are per channel, not per group
    ("OneHot", 11),  # negative indices count from the end
    ("PRelu", 7),  # the slope broadcasts from the last axis, not from the channels
    ("Resize", 13),  # tf_half_pixel_for_nn is gone
    ("RoiAlign", 16),  # coordinates shift by half a pixel
    ("Split", 18),  # equal parts must be asked for with num_outputs
}
NEWEST: dict[str, int] = {domain: versions[1] for domain, versions in defs.C.schema_version_map().items()}


class Parameter(NamedTuple):
    name: str
    variable: str
    allowed: frozenset[str]
    optional: bool
    homogeneous: bool


@dataclass(frozen=True, eq=False)
class Facts:
    """What is often asked of a schema, whose own getters copy everything from C++ on each call."""

    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    kinds: Mapping[str, int]
    defaults: Mapping[str, object]
    required: tuple[str, ...]
    graphs: tuple[str, ...]


def _plain(value: object) -> object:
    if isinstance(value, list):
        return tuple(map(_plain, value))
    return value.decode() if isinstance(value, bytes) else value


@cache
def facts(schema: OpSchema) -> Facts:
    def parameter(formal: OpSchema.FormalParameter) -> Parameter:
        optional = formal.option == OpSchema.FormalParameterOption.Optional
        allowed = frozenset(name.replace(" ", "") for name in formal.types)
        return Parameter(formal.name, formal.type_str, allowed, optional, formal.is_homogeneous)

    attributes = dict(sorted(schema.attributes.items()))
    kinds = {name: int(cast(Any, attribute.type)) for name, attribute in attributes.items()}
    graphs = tuple(name for name, kind in kinds.items() if kind == AttributeProto.GRAPH)
    return Facts(
        inputs=tuple(map(parameter, schema.inputs)),
        outputs=tuple(map(parameter, schema.outputs)),
        kinds=kinds,
        defaults={
            name: _plain(helper.get_attribute_value(attribute.default_value))
            for name, attribute in attributes.items()
            if attribute.default_value.type
        },
        required=tuple(name for name, attribute in attributes.items() if attribute.required and name not in graphs),
        graphs=("then_branch", "else_branch") if schema.name == "If" else graphs,
    )


@dataclass(frozen=True, eq=False)
class Form:
    schemas: tuple[OpSchema, ...]
    suffix: str
    opsets: range
    """The opsets in which this form is in force."""

    def at(self, opset: int | None) -> OpSchema:
        """The schema in force at `opset` if that is of this form, else the newest."""
        if opset is None or opset not in self.opsets:
            return self.schemas[-1]
        return next(schema for schema in reversed(self.schemas) if schema.since_version <= opset)


def _stands_for(new: OpSchema, old: OpSchema) -> bool:
    if (new.name, new.since_version) in _SILENT_CHANGES:
        return False
    if new.min_input > old.min_input or new.max_input < old.max_input or new.max_output < old.max_output:
        return False
    before = old.attributes
    after = new.attributes
    kept = all(
        name in after and (was.type, was.default_value) == (after[name].type, after[name].default_value)
        for name, was in before.items()
    )
    return kept and not any(now.required for name, now in after.items() if name not in before)


def _group(schemas: list[OpSchema]) -> tuple[Form, ...]:
    runs = [[schemas[0]]]
    for old, new in pairwise(schemas):
        if _stands_for(new, old):
            runs[-1].append(new)
        else:
            runs.append([new])
    older = [
        Form(tuple(run), f"V{run[-1].since_version}", range(run[0].since_version, following[0].since_version))
        for run, following in pairwise(runs)
    ]
    return (*older, Form(tuple(runs[-1]), "", range(runs[-1][0].since_version, 1 << 63)))


def _all_forms() -> dict[tuple[str, str], tuple[Form, ...]]:
    history = defaultdict(list)
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda s: (s.domain, s.name, s.since_version)):
        history[schema.domain, schema.name].append(schema)
    return {key: _group(schemas) for key, schemas in history.items()}


FORMS = _all_forms()


def find_form(domain: str, op_type: str, opset: int) -> Form | None:
    return next((form for form in FORMS.get((domain, op_type), ()) if opset in form.opsets), None)


def canonical_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain
