"""A page shown inside a notebook, unable to run or load anything."""

import copy
import re

from turbohtml import Document, Element

from .. import markup

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'"
_ACTIVE = "script, link, meta, base, iframe, frame, object, embed, template, audio, video, source"
_LOADING = frozenset({
    "src", "srcset", "href", "xlink:href", "action", "formaction", "poster", "background", "ping",
})  # fmt: skip
_STYLE = """
:where(html){background:#fff;color:#222;font-family:system-ui,sans-serif}
:where(a){color:#1a5fb4}
[data-nbcrawl-match]{outline:2px solid #f76b15!important;outline-offset:1px;
 background-color:#ffe9a8!important;color:#222!important}
"""
_LONGEST = 2_000_000


def describe(element: Element) -> str:
    """Name an element as `tag#id.class`."""
    name = element.attr("id")
    classes = (element.attr("class") or "").split()
    return element.tag + (f"#{name}" if name else "") + "".join(f".{c}" for c in classes)


def preview(document: Document, matches: list[Element], url: str, height: int) -> markup.Html:
    assert document.root is not None
    root, wanted = copy.deepcopy(document.root), set(matches)
    for original, element in zip(document.root.iter_elements(), root.iter_elements(), strict=True):
        for name in list(element.attrs):
            if name.startswith("on") or (
                name in _LOADING and not (element.attr(name) or "").startswith("data:image/")
            ):
                del element.attrs[name]
        if original in wanted:
            element.attrs["data-nbcrawl-match"] = ""
        if element.tag == "input" and re.fullmatch(
            "(?i)hidden|password", element.attr("type") or ""
        ):
            element.attrs["value"] = ""
    root.remove(_ACTIVE)
    source = (
        f'<!doctype html><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<style>{_STYLE}</style>{root.html[:_LONGEST]}"
    )
    frame = markup.html(
        t'<iframe sandbox="" referrerpolicy="no-referrer" srcdoc="{source}" style="width:100%;'
        t'height:{height}px;border:1px solid #8884;border-radius:4px;margin-top:8px"></iframe>'
    )
    found = markup.count(len(matches), "match", "matches") if matches else "Preview"
    return _Preview(markup.card(markup.title(found, url), frame))


class _Preview(markup.Html):
    __slots__ = ()

    def __repr__(self) -> str:
        return "<page preview>"
