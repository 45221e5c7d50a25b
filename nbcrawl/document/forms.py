"""Forms, filled in and encoded as a browser does it."""

import copy
import hashlib
import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus

from turbohtml import Element, TokenType, tokenize
from urllib3 import encode_multipart_formdata
from w3lib.encoding import resolve_encoding

from ..errors import InputError, unknown
from ..values import Form
from .selectors import selector
from .tree import squash

if TYPE_CHECKING:
    from .page import Page

type _Pairs = list[tuple[str, str]]

_CONTROLS = "input, select, textarea, button"
_SUBMITTERS = (
    "input[type=submit i], input[type=image i], button:not([type=button i], [type=reset i])"
)
_CHOICES = "input[type=checkbox i], input[type=radio i]"
PASSWORD = "input[type=password i]"


def submission(page: Page, css: str, values: Mapping[str, Any]) -> tuple[str, Form | None]:
    """Return the URL that a form goes to and, unless the URL says it all, what it sends."""
    form, controls = _find(page, css, values)
    button = _submitter(selector(css).filter(controls) or controls, values)

    def setting(name: str) -> str:
        return (button and button.attr(f"form{name}")) or form.attr(name) or ""

    labels = re.split(r"[\s,]+", form.attr("accept-charset") or "")
    encoding = next(filter(None, map(resolve_encoding, labels)), page.encoding)
    encoding = "utf-8" if encoding.startswith("utf") else encoding
    pairs = [
        (_encode(name, encoding), _encode(value, encoding))
        for name, value in _entries(controls, values, button, encoding)
    ]
    has_password = any(c.matches(PASSWORD) and c.attr("name") in values for c in controls)
    secret = repr(sorted(values.items())) if has_password else ""
    action = page.absolute(setting("action")) if setting("action").strip() else page.url
    query = "&".join(f"{_quote(name)}={_quote(value)}" for name, value in pairs)
    if setting("method").lower() != "post":
        path = re.split("[?#]", action)[0]
        return (
            (path, Form("GET", "", query.encode(), secret)) if secret else (f"{path}?{query}", None)
        )
    match setting("enctype").lower():
        case "multipart/form-data":
            boundary = hashlib.sha256(query.encode()).hexdigest()[:32]  # The same on every run.
            named = [(name.decode(encoding), value) for name, value in pairs]
            body, kind = encode_multipart_formdata(named, boundary)
        case "text/plain":
            body, kind = b"".join(b"%b=%b\r\n" % pair for pair in pairs), "text/plain"
        case _:
            body, kind = query.encode(), "application/x-www-form-urlencoded"
    return action, Form("POST", kind, body, secret)


def _encode(text: str, encoding: str) -> bytes:
    return re.sub(r"\r\n?|\n", "\r\n", text).encode(encoding, "xmlcharrefreplace")


def _quote(data: bytes) -> str:
    return quote_plus(data, safe="*").replace("~", "%7E")


def _find(page: Page, css: str, values: Mapping[str, Any]) -> tuple[Element, list[Element]]:
    """Return the first matching form that has a field for every value, and its controls."""
    matches = selector(css).find([page.document])
    forms = dict.fromkeys(
        filter(None, (m.closest("form") or m.select_one("form") for m in matches))
    )
    if not forms:
        raise InputError(f"No form matches {css!r} on {page.url}")
    options = []
    for form in forms:
        controls = _controls(page, form)
        names = {name for control in controls if (name := control.attr("name"))}
        missing = [name for name in values if name not in names]
        if not missing:
            return form, controls
        options.append((missing, names))
    missing, names = min(options, key=lambda option: len(option[0]))
    error = unknown("form field", missing[0], names)
    raise InputError(f"{error} The form on {page.url} has: {', '.join(sorted(names))}")


def _controls(page: Page, form: Element) -> list[Element]:
    # The parser may close a form early, as at the end of a table cell. Its fields remain its own.
    written = _written_names(page.text)[page.document.select("form").index(form) :][:1]
    inside = {
        control
        for control in page.document.select(_CONTROLS)
        if (around := control.closest("form")) is form
        or (around is None and any(control.attr("name") in names for names in written))
    }
    return [
        control
        for control in page.document.select(_CONTROLS)
        if (
            control in inside
            if (owner := control.attr("form")) is None
            else owner == form.attr("id")
        )
    ]


def _written_names(source: str) -> list[set[str | None]]:
    """Return for each form the names that stand between its tags in the source."""
    forms: list[set[str | None]] = []
    is_open = False
    for token in tokenize(source):
        if token.tag == "form":
            is_start = token.type is TokenType.START_TAG
            forms += [set()] if is_start and not is_open else []
            is_open = is_start
        elif is_open and token.type is TokenType.START_TAG:
            forms[-1].add(token.attr("name"))
    return forms


def _submitter(controls: list[Element], values: Mapping[str, Any]) -> Element | None:
    """Return the button that `values` names, or else the one that Enter would press."""
    buttons = [c for c in controls if c.matches(_SUBMITTERS) and not c.matches(":disabled")]
    named = [button for button in buttons if button.attr("name") in values]
    exact = [b for b in named if b.attr("value") == str(values[b.attr("name") or ""])]
    return next(iter(exact or named or buttons), None)


def _entries(
    controls: list[Element], values: Mapping[str, Any], button: Element | None, encoding: str
) -> _Pairs:
    pairs: _Pairs = []
    filled: set[str] = set()
    for control in controls:
        name = control.attr("name") or ""
        if control is button and control.matches("input[type=image i]"):
            pairs += [(f"{name}.{axis}".lstrip("."), "0") for axis in "xy"]
        elif control.matches(_SUBMITTERS) and control is not button:
            continue
        elif name not in values:
            if control is button and name:
                pairs.append((name, control.attr("value") or ""))
            elif name == "_charset_":
                pairs.append((name, encoding.upper()))
            elif not control.matches(":disabled"):
                pairs += Element("form", children=[copy.deepcopy(control)]).form_data()
        elif name not in filled:
            filled.add(name)
            namesakes = [other for other in controls if other.attr("name") == name]
            pairs += [(name, value) for value in _chosen(namesakes, values[name])]
    return pairs


def _chosen(controls: list[Element], value: Any) -> list[str]:
    """Return what to send for a value: True ticks a box, and an option may go by its label."""
    boxes = [control for control in controls if control.matches(_CHOICES)]
    if boxes and isinstance(value, bool):
        # A hidden namesake is how a form sends something for a box that is not ticked.
        hidden = [c.attr("value") or "" for c in controls if c not in boxes]
        return hidden + [boxes[0].attr("value") or "on"] * value
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    wanted = value if isinstance(value, list | tuple | set) else [] if is_missing else [value]
    labelled = {
        squash(o.text): o.attr("value", squash(o.text))
        for c in controls
        for o in c.select("option")
    }
    offered = labelled | {sent: sent for sent in labelled.values() if sent is not None}
    # A list of one option is a placeholder that a script would have filled.
    for text in map(str, wanted) if len(labelled) > 1 else ():
        if text not in offered:
            raise unknown(f"option of {controls[0].attr('name')!r}:", text, offered)
    return [offered.get(text, text) or "" for text in map(str, wanted)]
