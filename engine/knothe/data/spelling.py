"""How cells spell numbers, gaps, dates and names. The patterns suit both `re` and Arrow's RE2."""

import re

GAPS = frozenset(
    ("", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "missing", "-", "--", "–", "—", ".", "?")
) | {"#n/a", "#na", "#nv", "\\n"}

BLANKS = " \t\r\n\u00a0\u202f\u2009\u200b\ufeff"
SYMBOLS = "$€£¥%"
GROUPING = " \u00a0\u202f\u2009'’"


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, and perhaps the other mark between thousands."""
    other = "," if decimal == "." else "."
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:[{other}][0-9]{{3}})+|(?:[{GROUPING}][0-9]{{3}})+)"
    fraction = r"\.[0-9]*" if decimal == "." else ",[0-9]+"
    return f"[-+−–]?(?:(?:[0-9]+|{grouped})(?:{fraction})?|[{decimal}][0-9]+)(?:[eEdD][-+−]?[0-9]+)?"


WITH_POINT = re.compile(number_pattern("."))
WITH_COMMA = re.compile(number_pattern(","))
SYMBOL = re.compile(f"[{BLANKS}]*[{SYMBOLS}][{BLANKS}]*")
LEDGER_NEGATIVE = re.compile(r"^(?:\(([0-9][0-9.,]*)\)|([0-9][0-9.,]*)-)$")  # (1.5) and 1.5-
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?([-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d"
    r"|\d\d?[-. ]+[^\W\d]{3,9}[-. ]+\d{2,4}|[^\W\d]{3,9}\.? \d\d?,? \d{4})([ T:].*)?"
)

# A spreadsheet runs a cell that starts with one of these, and may cut cells at any of the separators.
_FORMULA_START = r"(^|[,;\t])"
_FORMULA = r"(?=['\s\"]*[-=+@])"


def is_gap(cell: str) -> bool:
    return cell.strip(BLANKS).lower() in GAPS


def bare(cell: str) -> str:
    """A cell without its padding or its currency or percent sign, and with any minus in front."""
    if WITH_POINT.fullmatch(cell):
        return cell
    return LEDGER_NEGATIVE.sub(r"-\1\2", SYMBOL.sub("", cell.strip(BLANKS), count=1))


def is_number(cell: str) -> bool:
    if len(cell) > 400:
        return False
    if WITH_POINT.fullmatch(cell):
        return True
    text = bare(cell)
    return bool(WITH_POINT.fullmatch(text) or WITH_COMMA.fullmatch(text))


def is_word(cell: str) -> bool:
    return not (is_gap(cell) or is_number(cell) or cell.strip().lstrip("+-").lower() in ("inf", "infinity"))


def protect_name(name: str) -> str:
    """A column name that a spreadsheet shows as text, and that no reader takes for data."""
    name = " ".join(name.splitlines())
    if not is_word(name.lstrip("'")):
        return f"'{name}"
    return re.sub(_FORMULA_START + _FORMULA, r"\1'", name)


def restore_name(name: str) -> str:
    """Undo `protect_name`."""
    if name.startswith("'") and not is_word(name.lstrip("'")):
        return name[1:]
    return re.sub(_FORMULA_START + "'" + _FORMULA, r"\1", name)


def shown(cell: str) -> str:
    """A cell, quoted and short enough for a message."""
    return repr(cell if len(cell) <= 40 else cell[:39] + "…")
