"""The Jinja environment, with a registry's own templates before ours."""

from functools import cache

from jinja2 import BaseLoader, ChoiceLoader, DictLoader, Environment, PackageLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from inference_index.site import fragments
from inference_index.store.tree import Tree
from inference_index.units import number, plural

_OVERRIDES = "site/templates/"


def environment(tree: Tree) -> Environment:
    paths = sorted(path for path in tree.paths if path.startswith(_OVERRIDES))
    return _environment(tuple((path.removeprefix(_OVERRIDES), tree.read(path)) for path in paths))


@cache
def _environment(overrides: tuple[tuple[str, bytes], ...]) -> Environment:
    loader: BaseLoader = PackageLoader("inference_index.site")
    if overrides:
        own = DictLoader({name: source.decode("utf-8-sig", "replace") for name, source in overrides})
        loader = ChoiceLoader([own, loader])
    # A pull request can add a template, and CI builds it.
    kind = SandboxedEnvironment if overrides else Environment
    templates = kind(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        undefined=StrictUndefined,
    )
    templates.filters |= {"number": number, "plural": plural, "outlink": fragments.outlink}
    templates.globals |= {"field_tree": fragments.field_tree, "figure": fragments.figure, "tag": fragments.tag}
    return templates
