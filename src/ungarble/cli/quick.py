"""Parsing that takes plain text and default values as they are, since they need no conversion.

Newer Typers import Pydantic for their first conversion, even that of an absent `--help`. It would
cost a small scan some 60 ms.
"""

from typing import Any, get_type_hints

from typer.core import TyperCommand


def without_conversion(option: Any, *, is_text: bool = False) -> Any:
    """The same option. If it has a callback, that is no longer called for the default."""

    def process_value(context: Any, value: Any) -> Any:
        if (is_text and isinstance(value, str)) or (
            value is option.default and not option.required
        ):
            return value
        return type(option).process_value(option, context, value)

    option.process_value = process_value
    return option


class QuickCommand(TyperCommand):
    """A command whose options have no callbacks."""

    def __init__(self, *given: Any, **options: Any) -> None:
        super().__init__(*given, **options)
        types = get_type_hints(self.callback)
        for each in self.params:
            without_conversion(each, is_text=types.get(each.name or "") in (str, str | None))

    def get_help_option(self, ctx: Any) -> Any:
        return without_conversion(super().get_help_option(ctx))
