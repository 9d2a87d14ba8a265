"""Writes reference.md from the docstrings of the public names. A test checks that the page is current."""

import inspect
from pathlib import Path

import evoframe as ef

HEADING = """# Reference

Every public name, from its docstring. `python docs/make_reference.py` writes this page.
"""


def signature(function):
    """Names and plain defaults. Annotations would differ between versions of Python."""

    def bare(parameter):
        is_plain = parameter.default is None or isinstance(parameter.default, int | float | str | tuple)
        default = parameter.default if is_plain or parameter.default is parameter.empty else ...
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = [bare(each) for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("evoframe")


def members(cls):
    found = {}
    listed = next((base for base in cls.__mro__[1:] if base.__name__ in ef.__all__), object)  # It has its own entry.
    for base in (base for base in reversed(cls.__mro__) if is_ours(base) and base not in listed.__mro__):
        for name, member in vars(base).items():
            function = (
                getattr(member, "fget", None) or getattr(member, "func", None) or getattr(member, "__func__", member)
            )
            if inspect.isfunction(function) and is_ours(function) and function.__doc__ and not name.startswith("_"):
                call = signature(function).replace("(cls, ", "(") if callable(getattr(cls, name)) else ""
                found[name] = f"- `{name}{call}`: {' '.join(function.__doc__.split(chr(10) * 2)[0].split())}"
    inherited = (
        [] if listed is object else [f"- It also has the members of [{listed.__name__}](#{listed.__name__.lower()})."]
    )
    return [*found.values(), *inherited]


def entry(name):
    thing = getattr(ef, name)
    if not (is_ours(thing) and (inspect.isclass(thing) or inspect.isfunction(thing))):
        return None
    is_abstract = inspect.isclass(thing) and (issubclass(thing, Exception) or getattr(thing, "_is_protocol", False))
    text = inspect.cleandoc(thing.__doc__ or "")
    words = "" if text.startswith(f"{name}(") else f"\n\n{text}"  # A dataclass with no docstring gets its signature.
    block = f"```text\nef.{name}{'' if is_abstract else signature(thing)}{words}".rstrip() + "\n```"
    return "\n\n".join(filter(None, [f"## {name}", block, "\n".join(members(thing)) if inspect.isclass(thing) else ""]))


def page():
    return "\n".join([HEADING, *(f"{text}\n" for name in sorted(ef.__all__, key=str.lower) if (text := entry(name)))])


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), encoding="utf-8")
