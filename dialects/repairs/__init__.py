"""Every repair to xDSL's own dialects, parser and printer.

A plug-in cannot replace a dialect, so the repairs patch xDSL in place. They reach any tool that loads unspool,
and `str(module)`. What only other tools' text needs is no patch, but the subclass in `parser.py`.
"""

from functools import cache


@cache
def apply() -> None:
    from unspool.dialects.repairs.deferring import formats_deferred

    with formats_deferred():
        from unspool.dialects.repairs import (
            constants,
            control_syntax,
            declarations,
            effects,
            formats,
            hints,
            linalg,
            literals,
            memory_rules,
            missing_ops,
            on_demand,
            shortcuts,
            strings,
            upstream_syntax,
        )

    constants.repair()
    literals.repair()
    declarations.repair()
    strings.repair()
    upstream_syntax.repair()
    control_syntax.repair()
    hints.repair()
    linalg.repair()
    missing_ops.register()
    on_demand.register()
    memory_rules.repair()
    effects.repair()
    shortcuts.repair()
    formats.repair()
