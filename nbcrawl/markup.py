"""HTML for notebook output. Every value is escaped unless it is already `Html`."""

from collections.abc import Iterable, Sequence
from html import escape
from string.templatelib import Template

_STYLE = """
.nbc{font:13px/1.45 var(--jp-ui-font-family,system-ui,sans-serif);max-width:920px;
 color:var(--jp-ui-font-color1,inherit);border:1px solid #8884;border-radius:8px;
 padding:12px 16px;margin:4px 0;box-sizing:border-box;overflow-wrap:anywhere}
.nbc .title{display:flex;gap:4px 10px;align-items:baseline;flex-wrap:wrap}
.nbc .title b{font-size:14px}.nbc .title .end{margin-left:auto}
.nbc .dim{opacity:.68}.nbc .bad{color:#e5484d}.nbc .warn{color:#c77c02}
.nbc .bar{display:flex;height:6px;border-radius:3px;background:#8883;overflow:hidden;margin:10px 0}
.nbc .counts{display:flex;gap:8px 28px;flex-wrap:wrap;align-items:center;margin-top:8px}
.nbc .counts b{display:block;font-size:19px;line-height:1.2;font-variant-numeric:tabular-nums}
.nbc .label{margin:12px 0 2px;font-size:11px;letter-spacing:.05em;text-transform:uppercase;
 opacity:.68}
.nbc .note{margin-top:8px;padding-left:10px;border-left:3px solid #8886}
div.nbc table.grid{width:100%;table-layout:auto;border-collapse:collapse;margin:4px 0 0;
 font-size:12px;color:inherit}
div.nbc table.grid tr,div.nbc table.grid thead{background:none!important;border:0}
div.nbc table.grid td,div.nbc table.grid th{text-align:left;padding:3px 14px 3px 0;border:0;
 border-top:1px solid #8883;white-space:nowrap;overflow:hidden;text-overflow:ellipsis;
 max-width:0;line-height:1.45}
div.nbc table.grid th{border:0;font-weight:600}
""".replace("\n", "")


class Html(str):
    """Markup that is safe to show. A notebook displays it."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(self)


def _escaped(value: object) -> str:
    if isinstance(value, Html):
        return value
    if isinstance(value, list):
        return "".join(map(_escaped, value))
    text = escape(str(value)).encode("utf-8", "replace").decode()
    return text.replace("$", "&#36;")


def html(template: Template) -> Html:
    """Fill in a t-string. A list stands for its items, one after the other."""
    return Html(
        "".join(
            part
            if isinstance(part, str)
            else _escaped(format(part.value, part.format_spec) if part.format_spec else part.value)
            for part in template
        )
    )


def card(*parts: Html) -> Html:
    """Frame some output. The classes keep MathJax from reading two prices as a formula."""
    classes = "nbc tex2jax_ignore mathjax_ignore"
    return html(t'<style>{Html(_STYLE)}</style><div class="{classes}">{list(parts)}</div>')


def title(text: str, detail: str = "", end: str = "") -> Html:
    return html(
        t'<div class="title"><b>{text}</b> <span class="dim">{detail}</span> '
        t'<span class="end">{end}</span></div>'
    )


def label(text: str) -> Html:
    return html(t'<div class="label">{text}</div>')


def note(text: str) -> Html:
    return html(t'<div class="note">{text}</div>')


def grid(
    header: Sequence[str], rows: Iterable[Sequence[object]], widths: Sequence[int] = ()
) -> Html:
    """Return a table whose columns share the width as given, or by how much they hold."""
    cells = [[cell if isinstance(cell, Html) else clip(cell) for cell in row] for row in rows]
    needs = widths or [
        4 + min(50, max(len(text) for text in column))
        for column in zip(header, *cells, strict=True)
    ]
    heads = [
        html(t'<th style="width:{need / sum(needs):.0%}">{name}</th>')
        for name, need in zip(header, needs, strict=True)
    ]
    body = [html(t"<tr>{[html(t'<td>{cell}</td>') for cell in row]}</tr>") for row in cells]
    return html(t'<table class="grid"><thead><tr>{heads}</tr></thead><tbody>{body}</tbody></table>')


def clip(value: object, length: int = 160) -> str:
    text = "" if value is None else " ".join(str(value)[: length * 4].split())
    return text if len(text) <= length else text[: length - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 2 if seconds < 1 else 1):g} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.0f} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"
