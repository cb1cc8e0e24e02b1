"""Tables and lines that any terminal can show whole, however narrow, and in ASCII too."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

_GAP = 3  # between columns


def printable(name: str) -> str:
    """A user's text, with control characters spelt out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)


def print_line(text: str, style: str = "") -> None:
    """Print a user's text as it is. What the terminal cannot encode is spelt out."""
    console = Console()
    console.print(Text(_safe(console, text), style), soft_wrap=True)


def print_table(title: str, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print names and then figures. Where the columns do not fit, each row gets its own lines."""
    console = Console()
    heads, *cells = ([_safe(console, cell) for cell in row] for row in (heads, *rows))
    widths = [max(map(cell_len, column)) for column in zip(heads, *cells, strict=True)]
    if title:
        print_line(title, "bold")
    if sum(widths) + _GAP * (len(widths) - 1) <= console.width:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for place, head in enumerate(heads):
            table.add_column(Text(head), justify="right" if place else "left", no_wrap=True)
        for row in cells:
            table.add_row(*map(Text, row))
        console.print(table)
    else:
        for name, *figures in cells:
            named = [f"{h}: {each}" for h, each in zip(heads[1:], figures, strict=True) if each]
            for line in (name, *_packed(named, console.width)):
                print_line(line)
    console.print()


def _packed(parts: list[str], width: int) -> list[str]:
    lines: list[str] = []
    for part in parts:
        if lines and cell_len(f"{lines[-1]}  {part}") <= width:
            lines[-1] += f"  {part}"
        else:
            lines.append(f"  {part}")
    return lines


def _safe(console: Console, text: str) -> str:
    return printable(text).encode(console.encoding, "backslashreplace").decode(console.encoding)
