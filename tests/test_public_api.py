"""Every public call explains itself under Shift-Tab, and is in the API reference."""

import importlib
import inspect
import re
from functools import cached_property

import pytest

import pacbook as pb

NAMESPACES = [
    "agents",
    "book",
    "diversity",
    "intervals",
    "irl",
    "irl.asking",
    "mdp",
    "pacman",
    "reach",
    "sweeps",
    "trajectories",
    "plots.asking",
    "plots.charts",
    "plots.diversity",
    "plots.irl",
    "plots.pacman",
]


def exports(namespace):
    module = importlib.import_module(f"pacbook.{namespace}")
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    for name in getattr(module, "__all__", own):
        value = getattr(module, name)
        defined = inspect.isclass(value) or inspect.isroutine(value)
        if defined and name[0] != "_" and value.__module__.startswith("pacbook"):
            yield f"{namespace}.{name}", value


PUBLIC = dict(pair for namespace in NAMESPACES for pair in exports(namespace))


def unwrapped(member):
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return member.__func__ if isinstance(member, classmethod | staticmethod) else member


def calls(value):
    """A function, or a class's constructor and public methods, its pacbook bases' included."""
    if not inspect.isclass(value):
        return {value.__name__: value}
    members = {
        name: unwrapped(member)
        for name, member in inspect.getmembers_static(value)
        if name[0] != "_" or name in ("__init__", "__call__")
    }
    return {
        name: member
        for name, member in members.items()
        if inspect.isroutine(member)
        and str(getattr(member, "__module__", "")).startswith("pacbook")
    }


def follows_gymnasium(value, name):
    bases = value.__mro__ if inspect.isclass(value) else ()
    theirs = any(b.__module__.startswith("gymnasium") and name in vars(b) for b in bases)
    return theirs and name != "__init__"


def arguments(call):
    return [p for p in inspect.signature(call).parameters.values() if p.name not in ("self", "cls")]


def signature_faults(value):
    for name, call in calls(value).items():
        if follows_gymnasium(value, name):
            continue
        for parameter in arguments(call):
            if parameter.kind is parameter.VAR_KEYWORD and call is not pb.sweep:
                yield f"{name} hides arguments in **{parameter.name}"
            if parameter.annotation is parameter.empty:
                yield f"{name}({parameter.name}) has no type"
            if parameter.name == "seed" and "Seed" not in str(parameter.annotation):
                yield f"{name}(seed) is not a pacbook.seeds.Seed"
        for part, kind in getattr(call, "__annotations__", {}).items():
            # Inside brackets, Any may be the user's own observation or table cell.
            if re.search(r"\bAny\b", re.sub(r"\[.*\]", "", str(kind))):
                yield f"{name}({part}) is typed Any"


def docstring_faults(value):
    text = inspect.cleandoc(value.__doc__ or "")
    if ">>>" not in text:
        yield "no >>> example"
    members = calls(value)
    main = members.pop("__init__" if inspect.isclass(value) else value.__name__, None)
    described = set(re.findall(r"\w+", " ".join(re.findall(r"^ +([*\w, ]+):", text, re.MULTILINE))))
    names = [p.name for p in arguments(main)] if main else getattr(value, "_fields", ())
    # A class that only pacbook builds describes its attributes instead.
    built_by_users = "Attributes:" not in text or "Args:" in text
    if built_by_users and (missing := [n for n in names if n not in described and n[0] != "_"]):
        yield f"does not describe {missing}"
    returns = not inspect.isclass(value) and value.__annotations__.get("return") is not None
    if returns and not re.search("Returns:|Yields:", text):
        yield "no Returns:"
    for name, member in members.items():
        if (
            name != "__call__"
            and not inspect.getdoc(member)
            and not inspect.getdoc(getattr(value, name))
        ):
            yield f".{name} has no docstring"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_explains_itself(name):
    assert [*signature_faults(PUBLIC[name]), *docstring_faults(PUBLIC[name])] == []


def test_the_check_finds_a_call_that_does_not():
    def vague(agents: "Any", seed: int = 0, **options: int) -> int:  # noqa: F821
        """Does things."""

    assert (len(list(signature_faults(vague))), len(list(docstring_faults(vague)))) == (3, 3)


def test_the_top_level_names_are_among_those_checked():
    top = [getattr(pb, name) for name in pb.__all__]
    assert [v for v in top if not inspect.ismodule(v) and v not in PUBLIC.values()] == []


def test_the_api_reference_has_every_namespace(checkout):
    listed = re.findall(r"automodule:: pacbook\.(\S+)", (checkout / "docs/api.rst").read_text())
    assert sorted(listed) == sorted(NAMESPACES)
