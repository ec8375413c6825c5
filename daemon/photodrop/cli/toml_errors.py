"""Says why a settings file is not TOML, with the cure for the mistakes that people usually make."""

import re
import tomllib
from pathlib import Path

from photodrop.cli.text import printable
from photodrop.settings.values import USE_LINUX_PATH

_CURLY_QUOTES = "[\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb]"
_STRING_OR_COMMENT = r""""(?:[^"\\]|\\.)*"|'[^']*'|#.*"""
_VALID_ESCAPE = r"""\\(?:[btnfr"\\]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})"""
_SECRET = "(?i)token|url|headers|authorization"


def explain_syntax(file: Path, text: str, error: tomllib.TOMLDecodeError) -> str:
    lines = text.rstrip().split("\n")
    found = re.search(r"at line (\d+)", str(error))  # or else it is at the end of the file
    number = min(int(found[1]), len(lines)) if found else len(lines)
    line = lines[number - 1].strip("\r")
    # With escapes, as the fault may be a sign that cannot be seen.
    shown = f" (the line is: {printable(line[:100])})"
    is_shown = line and not re.search(_SECRET, line)
    why = _usual_mistake(line, str(error)) or error
    return f"{file} is not valid TOML at line {number}: {why}{shown if is_shown else ''}"


def _usual_mistake(line: str, error: str) -> str | None:
    outside_strings = re.sub(_STRING_OR_COMMENT, "", line)
    if re.search(_CURLY_QUOTES, outside_strings):
        return 'it has curly quotes, as word processors write them; type straight ones: "like this"'
    if not all(sign.isprintable() or sign == "\t" for sign in outside_strings):
        return "it has a character that cannot be seen, such as a no-break space; type it again"
    has_bad_escape = re.search(r'"[^"]*\\', re.sub(_VALID_ESCAPE, "", _without_literals(line)))
    if has_bad_escape or re.search(r'"[^"]*\\"', outside_strings):  # or it hides the last quote
        return (
            f"between double quotes, a backslash starts an escape such as \\n; {USE_LINUX_PATH}. "
            "To keep a backslash, as in a pattern, use single quotes"
        )
    if re.search(r"=\s*(?i:true|false|yes|no|on|off)\s*$", outside_strings) and "value" in error:
        return "write true or false in small letters, and any other word in quotes"
    if re.match(r"\s*[\w.-]+\s*=\s*[^\s\"'\[{#]", line) and "overwrite" not in error:
        return 'its value needs quotes, unless it is a plain number: "/srv/photos", "5GB" or 1.5'
    if "twice" in error or "overwrite" in error:
        return "this table or setting is in the file twice; merge the two, or remove one"
    return None


def _without_literals(line: str) -> str:
    """Without comments and single-quoted strings, in which a backslash is only a backslash."""
    return re.sub(_STRING_OR_COMMENT, lambda found: found[0] if found[0][0] == '"' else "", line)
