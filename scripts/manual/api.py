"""The page of every public name, from the signatures and docstrings in the source."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).parents[2]
Named = griffe.Object | griffe.Alias

HEAD = """# Python names

Every public name, with its docstring. `make reference` writes this page from the source.
Programs that use these names keep working, unless [the changelog](../../CHANGELOG.md) gives a step.
"""


def _modules(module: griffe.Module) -> Iterator[griffe.Module]:
    yield module
    for _, child in sorted(module.members.items()):
        if not child.is_alias and child.is_module:
            yield from _modules(child)


@functools.cache
def exporting_modules() -> list[griffe.Module]:
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "training"], allow_inspection=False)
    packages = [loader.load(name) for name in ("rummy_env", "rummy_training")]
    return [module for each in packages for module in _modules(each) if module.exports]


def _target(named: Named) -> griffe.Object:
    """What a name stands for, through imports and assignments such as `env = RummyAEC`."""
    found = named.final_target if named.is_alias else named
    if found.is_attribute and isinstance(found.value, griffe.ExprName) and not found.docstring:
        if found.parent.is_module and found.value.name in found.parent.members:
            return _target(found.parent[found.value.name])
    return found


def exported(module: griffe.Module) -> dict[str, griffe.Object]:
    return {name: _target(module[name]) for name in sorted(map(str, module.exports), key=str.lower)}


def members(thing: griffe.Object) -> dict[str, griffe.Object]:
    """A class's methods and properties, also those that it inherits from our own classes."""
    found = {name: _target(each) for name, each in thing.all_members.items() if name[0] != "_"}
    return {
        name: each
        for name, each in sorted(found.items())
        if each.is_function or "property" in each.labels or each.docstring
    }


def docstring(thing: griffe.Object) -> griffe.Docstring | None:
    """Its own, or that of the method that it overrides."""
    bases = thing.parent.mro() if thing.parent and thing.parent.is_class else []
    overridden = (base.members[thing.name] for base in bases if thing.name in base.members)
    return next((each.docstring for each in (thing, *overridden) if each.docstring), None)


def _default(value: str | griffe.Expr) -> str | griffe.Expr:
    """A field of `Rules` is declared as `_option(default, ...)`."""
    is_option = isinstance(value, griffe.ExprCall) and str(value.function) == "_option"
    return value.arguments[0] if is_option else value


def _signature(name: str, thing: griffe.Object) -> str:
    if not (thing.is_function or thing.is_class):
        return name
    kinds, words, is_starred = griffe.ParameterKind, [], False
    for each in thing.parameters:
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(each.kind, "")
        if each.kind is kinds.keyword_only and not is_starred:
            words.append("*")
        is_starred |= each.kind in (kinds.var_positional, kinds.keyword_only)
        if each.name not in ("self", "cls") and each.name[0] != "_":
            default = "" if stars or each.default is None else f"={_default(each.default)}"
            words.append(stars + each.name + default)
    return f"{name}({', '.join(words)})" if words or thing.is_function else name


def _text(thing: griffe.Object) -> str:
    """The docstring as Markdown: a section such as `Args:` becomes a list."""
    text = (docstring(thing) or griffe.Docstring("")).value.replace("``", "`")
    text = re.sub(r"^(\w+:)\n(?= )", r"\1\n\n", text, flags=re.M)
    text = re.sub(r"^ {4}([\w*, ]+): ", r"- `\1`: ", text, flags=re.M)
    return re.sub(r"^ {8}", "  ", text, flags=re.M)


def _entry(path: str, thing: griffe.Object, level: int = 3) -> Iterator[str]:
    name = path.rpartition(".")[2]
    yield f"{'#' * level} {path}"
    if (signature := _signature(name, thing)) != name:
        yield f"`{signature}`"
    yield _text(thing)
    listed = members(thing) if thing.is_class else {}
    brief = {member: each for member, each in listed.items() if "\n- " not in _text(each)}
    rows = [
        f"| `{_signature(member, each)}` | {' '.join(_text(each).split())} |"
        for member, each in brief.items()
    ]
    if rows:
        yield "\n".join(["| Member | Gives or does |", "|---|---|", *rows])
    for member in (member for member in listed if member not in brief):  # no cell holds a list
        yield from _entry(f"{path}.{member}", listed[member], level=4)


def page() -> str:
    parts, homes, repeats = [HEAD.strip()], {}, []
    for module in exporting_modules():
        entries = []
        for name, thing in exported(module).items():
            path = f"{module.path}.{name}"
            if (home := homes.setdefault(thing.path, path)) == path:
                entries += _entry(path, thing)
            else:
                repeats.append(f"| `{path}` | [{home}](#{home.replace('.', '').lower()}) |")
        if entries:
            parts += [f"## Module {module.path}", _text(module), *entries]
    parts += ["## Other paths", "\n".join(["| Name | Is |", "|---|---|", *repeats])]
    return "\n\n".join(parts) + "\n"
