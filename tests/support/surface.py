"""What a program can see of the harness, as plain data that a later release is compared with."""

import inspect

import click

import harness
from harness import api
from harness.cli.main import repro


def commands(group=repro, prefix="repro"):
    """Each command's flags and arguments."""
    flags = {}
    for parameter in group.params:
        flags |= _spellings(parameter)
    found = {prefix: flags}
    for name, command in getattr(group, "commands", {}).items():
        found |= commands(command, f"{prefix} {name}")
    return found


def _spellings(parameter):
    facts = parameter.to_info_dict()
    shape = {name: facts.get(name) for name in ("nargs", "multiple", "required", "is_flag")}
    shape["choices"] = sorted(facts["type"].get("choices", ()))
    shape["default"] = facts["default"] or None
    names = parameter.opts if isinstance(parameter, click.Option) else ["(argument)"]
    return dict.fromkeys(names, shape)


def functions():
    """The parameters of each function, in order."""
    found = {}
    for module in (harness, api):
        for name in module.__all__:
            function = getattr(module, name)
            if inspect.isfunction(function):
                parameters = inspect.signature(function).parameters.values()
                found[f"{module.__name__}.{name}"] = [_parameter(one) for one in parameters]
    return found


def _parameter(parameter):
    if parameter.default is parameter.empty:
        default = "required"
    elif callable(parameter.default):
        default = "a function"
    else:
        default = repr(parameter.default)
    return [parameter.name, parameter.kind.name, default]


def key_paths(value, path=""):
    """The names in a JSON document: `{"a": [{"b": 1}]}` has `.a` and `.a.b`."""
    found = set()
    if isinstance(value, list):
        for item in value:
            found |= key_paths(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            found.add(f"{path}.{key}")
            found |= key_paths(item, f"{path}.{key}")
    return found


def only_keys_of(old, new):
    """`new` without the fields that later releases have added, at any depth."""
    if isinstance(old, dict):
        return {key: only_keys_of(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [only_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new
