"""What a reply means: try again, go elsewhere, or stop here."""

from .. import urls
from ..document import content
from ..document.page import Page
from ..settings import Settings
from ..values import REDIRECTS, Failure, Response
from .visit import Visit

_WORTH_RETRYING = frozenset({408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 30.0
_SLOWEST_REFRESH = 10  # A slower one is a session's end, not the way to the page.


def retry_wait(visit: Visit, reply: Response | Failure, settings: Settings) -> float | None:
    """Return the seconds before another try, or None if there is to be none."""
    transient = reply.transient if isinstance(reply, Failure) else reply.status in _WORTH_RETRYING
    # The server may have acted on a POST whose answer was lost.
    if not transient or visit.attempts > settings.retries or visit.lead.is_post:
        return None
    return min(_FIRST_WAIT * 2.0 ** min(visit.attempts - 1, 10), _LONGEST_WAIT)


def http_redirect(response: Response) -> str | None:
    if response.status in REDIRECTS and "location" in response.headers:
        return urls.address(response.headers["location"], response.url)
    return None


def redirect_target(page: Page, *, is_html: bool) -> str | None:
    """Return where a response sends its reader: by its status, a script or a meta refresh."""
    response = page.response
    if not is_html or response.status // 100 != 2:
        return http_redirect(response)
    if response.rendering and "navigated_to" in response.rendering:
        return str(response.rendering["navigated_to"])
    refresh = content.refresh(page)
    if refresh is None or refresh[0] > _SLOWEST_REFRESH:
        return None
    (target,) = page.addresses([refresh[1]])
    return target if target != page.url and target.startswith(urls.WEB) else None
