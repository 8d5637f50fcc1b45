"""The audit behind `validate` and `build`."""

import gc

from inference_index.checks.run import Audit, audit
from inference_index.store.load import collector_paused, load
from inference_index.store.tree import Tree


def audit_to_keep(tree: Tree, *, json_schema: bool = False) -> Audit:
    """An audit that is never searched for garbage or freed, which would take a tenth of a short command's time."""
    with collector_paused():
        result = audit(load(tree), json_schema=json_schema)
        cycle: list[object] = [result]
        cycle.append(cycle)
        gc.freeze()
    return result
