"""How --help lays out a command: with the names of its values, and none of Python's types."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption


class PlainCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if isinstance(each, TyperArgument))
        return ["[OPTIONS]", *map(_usage_of, arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = self.get_params(ctx)
        arguments = [(p.metavar, p.help) for p in parameters if isinstance(p, TyperArgument)]
        options = [
            (f"{p.opts[0]} {p.metavar or ''}".strip(), p.help)
            for p in parameters
            if isinstance(p, TyperOption)
        ]
        for title, rows in ("Arguments", arguments), ("Options", options):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def example(*commands: str) -> str:
    """An epilog. The sign \\b keeps its lines from being wrapped."""
    return "\n".join(["\b", "Example:", *(f"  {command}" for command in commands)])


def _usage_of(argument: TyperArgument) -> str:
    name = f"{argument.metavar}{'' if argument.nargs == 1 else '...'}"
    return name if argument.required else f"[{name}]"
