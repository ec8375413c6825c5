"""Runs a test's code just before one of photodrop's own functions."""

import pkgutil


def before_call(function, text, action):
    """Have this process call `action` whenever `module:function` gets arguments with that text."""
    module, _, path = function.partition(":")
    holder_name, _, attribute = path.rpartition(".")
    holder = pkgutil.resolve_name(f"{module}:{holder_name}")
    real = getattr(holder, attribute)

    def interfering(*arguments, **keywords):
        if text in repr([*arguments, *(getattr(each, "name", "") for each in arguments)]):
            action()
        return real(*arguments, **keywords)

    setattr(holder, attribute, interfering)
