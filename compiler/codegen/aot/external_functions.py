"""The part of a header that declares the functions of kept ops, which the user supplies."""

from __future__ import annotations

from collections import defaultdict

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from unspool.codegen.aot.header import comment, identifier
from unspool.codegen.ports import ports_of
from unspool.dialects.core import kept, signature
from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.errors import UnspoolError, printable, quoted
from unspool.runtime.externals import Flag
from unspool.runtime.program import Status
from unspool.runtime.values import show_shape

FUNCTIONS = ("cancel", "create", "destroy", "error", "free", "reset", "run", "run_into", "step")
"""Those of library.ll, less the model's prefix."""
_OWN_NAMES = (*FUNCTIONS, "context", "inputs", "outputs")
_FORMS_SHOWN = 4
_RECORDS = f"""
#ifndef UNSPOOL_EXTERNAL_FAILED
/* One of the functions below did not return 0, or is not linked. */
#define UNSPOOL_EXTERNAL_FAILED {Status.EXTERNAL_FAILED:d}

/* In `flags`: the data is the same in every run, and stays where it is. You may pack such weights once. */
#define UNSPOOL_CONSTANT {Flag.CONSTANT:d}

typedef struct {{
    const char *name; /* of an attribute */
    const char *type; /* "float32", "uint8", "bool" and so on. Attributes are "int64", "float64" or "string". */
    int64_t rank;     /* -1 for an optional input that is absent */
    int64_t *shape;
    void *data;       /* in row-major order; strings follow each other, each with its final zero */
    int64_t flags;
}} unspool_tensor;

/* Read the inputs, and fill the `data` of each output. If that is NULL, the sizes of -1 are yours to decide: set them,
   and set `data` to memory from malloc, which the model then frees. */
typedef struct {{
    const char *op;
    const char *node; /* where the op came from, for messages */
    int64_t input_count;
    const unspool_tensor *inputs;
    int64_t output_count;
    unspool_tensor *outputs;
    int64_t attribute_count;
    const unspool_tensor *attributes;
}} unspool_call;

/* NULL if the op has no such attribute. */
static inline const unspool_tensor *unspool_attribute(const unspool_call *call, const char *name) {{
    for (int64_t position = 0; position < call->attribute_count; position++) {{
        const char *a = call->attributes[position].name, *b = name;
        while (*a && *a == *b) a++, b++;
        if (*a == *b) return &call->attributes[position];
    }}
    return 0;
}}
#endif

/* The ops that were kept. You define these functions. Each returns 0, or else stops the run. */
"""


def _by_name(module: ModuleOp) -> dict[str, list[func.FuncOp]]:
    found = defaultdict(list)
    for declaration in kept.declarations(module).values():
        found[kept.kept_name(declaration) or ""].append(declaration)
    return found


def external_symbols(prefix: str, module: ModuleOp) -> dict[str, str]:
    """The C function for each name that is kept."""
    symbols: dict[str, str] = {}
    for name in _by_name(module):
        symbol = f"{prefix}_{identifier(name, 'op')}"
        if symbol in (*symbols.values(), *(f"{prefix}_{own}" for own in _OWN_NAMES)):
            raise UnspoolError(f"the function for {quoted(name)} would be called {symbol}, and that name is taken")
        symbols[name] = symbol
    return symbols


def _form(declaration: func.FuncOp) -> str:
    sides = []
    for side in (signature.inputs(declaration), signature.outputs(declaration)):
        ports = ports_of([port for port in side if port.type != INDEX])
        sides.append(", ".join(f"{port.dtype}{show_shape(port.shape)}" for port in ports))
    attributes = ", ".join(kept.own_attributes(declaration))
    return printable(f"({sides[0]}) -> ({sides[1]})" + (f", with {attributes}" if attributes else ""))


def external_declarations(prefix: str, module: ModuleOp) -> str:
    declarations = _by_name(module)
    lines = []
    for name, symbol in external_symbols(prefix, module).items():
        forms = list(dict.fromkeys(map(_form, declarations[name])))
        others = [f"and {len(forms) - _FORMS_SHOWN} more forms"] if len(forms) > _FORMS_SHOWN else []
        note = "\n   ".join([f"{quoted(name)}, called as", *forms[:_FORMS_SHOWN], *others])
        lines += ["", f"/* {comment(note)} */", f"int {symbol}(const unspool_call *call);"]
    return _RECORDS + "\n".join(lines) + "\n" if lines else ""
