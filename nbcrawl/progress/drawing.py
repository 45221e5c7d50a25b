"""A snapshot as HTML."""

from collections.abc import Sequence

from ..engine.snapshot import HostState, Snapshot
from ..markup import Html, card, count, duration, grid, html, label, title
from ..results.report import counts
from .meter import Meter

_BLUE, _PURPLE, _RED, _AMBER = "#3e8ef7", "#a46fe0", "#e5484d", "#e8a317"


def draw(snapshot: Snapshot, meter: Meter) -> Html:
    stats = snapshot.stats
    total = stats["pages"] + stats["pending"]
    left = (
        ""
        if meter.seconds_left is None or snapshot.is_paused
        else f" · about {duration(round(meter.seconds_left) or 1)} left"
    )
    state = "Paused" if snapshot.is_paused else "Crawling"
    done = f"{stats['pages']:,} of {count(total, 'page')} found so far"
    rates, latencies = zip(*meter.history, strict=True) if meter.history else ((), ())
    charts = [
        html(t'<div style="flex:1"></div>'),
        _chart(rates, f"{meter.rate:,.1f} pages/s", _BLUE),
        _chart(latencies, f"{meter.latency * 1000:,.0f} ms latency", _PURPLE),
    ]
    return card(
        title(state, done, duration(round(stats["seconds"])) + left),
        _bar(stats, max(total, 1)),
        html(t'<div class="counts">{counts(stats)}{charts}</div>'),
        *_hosts(snapshot),
        *_latest(snapshot),
    )


def _bar(stats: dict[str, int], total: int) -> Html:
    good = stats["pages"] - stats["failed"] - stats["blocked"]
    shares = ((good, _BLUE), (stats["blocked"], _AMBER), (stats["failed"], _RED))
    parts = [html(t'<div style="width:{n / total:.2%};background:{c}"></div>') for n, c in shares]
    return html(t'<div class="bar">{parts}</div>')


def _chart(values: Sequence[float], caption: str, colour: str) -> Html:
    top, steps = max(values, default=0) or 1, max(len(values) - 1, 1)
    line = " ".join(f"{130 * n / steps:.1f},{25 - 23 * v / top:.1f}" for n, v in enumerate(values))
    return html(
        t'<div><svg width="130" height="26" style="display:block;margin-bottom:0">'
        t'<polygon points="0,26 {line} 130,26" fill="{colour}" opacity=".16"/>'
        t'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="1.5"/></svg>'
        t'<span class="dim">{caption}</span></div>'
    )


def _hosts(snapshot: Snapshot) -> list[Html]:
    if not snapshot.hosts:
        return []
    some = f"{len(snapshot.hosts)} of {snapshot.host_count:,} hosts, those held back first"
    header = ["host", "requests", "queued", "delay", "backoff", "now"]
    return [
        label(some if snapshot.host_count > len(snapshot.hosts) else "Hosts"),
        grid(
            header,
            [_host(host, snapshot.is_paused) for host in snapshot.hosts],
            [26, 12, 11, 9, 11, 31],
        ),
    ]


def _host(host: HostState, paused: bool) -> list[object]:
    doing = "Paused" if paused and not host.active else host.doing
    return [
        host.name, f"{host.requests:,}", f"{host.queued:,}", duration(host.delay),
        f"+{duration(host.backoff)}" if host.backoff else "–",
        html(t'<span class="{"warn" if host.is_held_back else ""}">{doing}</span>'),
    ]  # fmt: skip


def _latest(snapshot: Snapshot) -> list[Html]:
    parts = []
    if snapshot.rows:
        names = list(dict.fromkeys(name for row in snapshot.rows for name in row))[:6]
        parts += [
            label("Latest rows"),
            grid(names, [[r.get(n) for n in names] for r in snapshot.rows]),
        ]
    if snapshot.failures:
        lines = [
            (url, html(t'<span class="bad">{why[:200]}</span>')) for url, why in snapshot.failures
        ]
        parts += [label("Latest errors"), grid(["url", "error"], lines)]
    return parts
