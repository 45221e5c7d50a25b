"""The practice shop's pages."""

import json
from collections.abc import Sequence

from ..markup import Html, html
from .books import BOOKS, CATEGORIES, Book

PER_PAGE = 8
_HUES = dict(zip(CATEGORIES, (335, 205, 265, 150), strict=True))
_STYLE = Html("""
body{margin:0;font:16px/1.5 Georgia,serif;background:#faf7f2;color:#2b2622}
a{color:#8a3b12;text-decoration:none}a:hover{text-decoration:underline}
header{background:#2b2622;padding:14px 32px;display:flex;gap:28px;align-items:baseline}
header a{color:#f3e9dc}.brand{font-size:22px}nav{display:flex;gap:18px;flex-wrap:wrap}
main{max-width:920px;margin:0 auto;padding:8px 32px}
footer{padding:32px;text-align:center;color:#877}
.shelf{display:grid;grid-template-columns:repeat(auto-fill,minmax(180px,1fr));gap:20px}
.book{background:#fff;border-radius:8px;padding:14px;box-shadow:0 1px 4px #0002}
.cover{height:90px;border-radius:4px;color:#fff;font-size:44px;display:grid;place-items:center}
h3{font-size:16px;margin:10px 0 0}p{margin:4px 0}.author{color:#776;font-size:14px}
.price{font-weight:bold}.pager{display:flex;gap:20px;justify-content:center;margin:24px}
table{border-collapse:collapse;margin:16px 0;background:#fff}
td,th{border:1px solid #e3dace;padding:6px 14px;text-align:left}.error{color:#b00020}
input,button{font:inherit;padding:6px 10px;margin:4px 0}label{display:block}
""")
_LIVE = Html("""<div id="app" class="shelf"></div><button id="more" hidden>Load more</button>
<script>
let next = "/api/books?page=1";
async function load() {
  const answer = await (await fetch(next)).json();
  for (const book of answer.books) {
    const card = app.appendChild(document.createElement("article"));
    card.className = "book";
    card.innerHTML = '<h3></h3><p class="price"></p>';
    card.firstChild.textContent = book.title;
    card.lastChild.textContent = "£" + book.price.toFixed(2);
  }
  more.hidden = !(next = answer.next);
}
more.onclick = load;
load();
</script>""")


def layout(title: str, body: Html) -> Html:
    menu = [html(t'<a href="/category/{name}">{name.title()}</a> ') for name in CATEGORIES]
    return html(
        t'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title} | Attic Books'
        t'</title><meta name="description" content="{title} at a practice bookshop.">'
        t'<style>{_STYLE}</style></head><body><header><a class="brand" href="/">Attic Books</a> '
        t'<nav>{menu}<a href="/live">New in</a> <a href="/login">Account</a> '
        t'<a href="/basket">Basket</a></nav></header><main><h1>{title}</h1>{body}</main>'
        t"<footer>A practice site. Nothing here is for sale.</footer></body></html>"
    )


def _cover(book: Book) -> Html:
    colour = f"hsl({_HUES[book.category]} 38% {34 + book.id * 7 % 22}%)"
    return html(t'<div class="cover" style="background:{colour}">{book.title[0]}</div>')


def _card(book: Book) -> Html:
    short = book.title if len(book.title) < 28 else book.title[:25] + "…"
    return html(
        t'<article class="book">{_cover(book)}<h3><a href="/book/{book.id}" title="{book.title}">'
        t'{short}</a></h3><p class="author">{book.author}</p>'
        t'<p class="price">£{book.price:.2f}</p></article>'
    )


def _slice(books: Sequence[Book], number: int) -> tuple[Sequence[Book], bool]:
    return books[(number - 1) * PER_PAGE :][:PER_PAGE], number * PER_PAGE < len(books)


def shelf(title: str, path: str, books: Sequence[Book], number: int) -> Html:
    shown, has_more = _slice(books, number)
    earlier = path if number == 2 else f"{path}?page={number - 1}"
    pager = [
        html(t'<a class="previous" href="{earlier}">← Previous</a> ') if number > 1 else "",
        html(t"<span>Page {number}</span> "),
        html(t'<a class="next" href="{path}?page={number + 1}">Next →</a>') if has_more else "",
    ]
    cards = [_card(book) for book in shown]
    return layout(title, html(t'<div class="shelf">{cards}</div><div class="pager">{pager}</div>'))


def detail(book: Book) -> Html:
    product = {
        "@context": "https://schema.org",
        "@type": "Book",
        "name": book.title,
        "offers": {"@type": "Offer", "price": book.price, "priceCurrency": "GBP"},
    }
    return layout(
        book.title,
        html(
            t'<p class="author">{book.author}</p><p class="price">£{book.price:.2f}</p><table>'
            t'<tr><th>Category</th><td><a href="/category/{book.category}">'
            t"{book.category}</a></td></tr>"
            t'<tr><th>Code</th><td class="code">{book.id * 137:05}</td></tr>'
            t'<tr><th>Availability</th><td class="stock">{book.stock} in stock</td></tr>'
            t'<tr><th>Added</th><td class="added">{book.added:%d/%m/%Y}</td></tr></table>'
            t'<script type="application/ld+json">{Html(json.dumps(product))}</script>'
        ),
    )


def live() -> Html:
    return layout("New in", _LIVE)


def api(number: int) -> str:
    shown, has_more = _slice(BOOKS, number)
    books = [{"id": book.id, "title": book.title, "price": book.price} for book in shown]
    return json.dumps(
        {"books": books, "next": f"/api/books?page={number + 1}" if has_more else None}
    )


def price_list() -> str:
    return "id,price\n" + "".join(f"{book.id},{book.price:.2f}\n" for book in BOOKS)


def login(token: str, *, failed: bool) -> Html:
    error = html(t'<p class="error">Wrong user name or password.</p>') if failed else ""
    return layout(
        "Log in",
        html(
            t'{error}<form method="post"><input type="hidden" name="token" value="{token}">'
            t'<label>User <input name="user"></label>'
            t'<label>Password <input name="password" type="password"></label>'
            t"<button>Log in</button></form><p>Try <b>reader</b> and <b>practice</b>.</p>"
        ),
    )


def orders() -> Html:
    rows = [
        html(
            t"<tr>{html(t'<td rowspan=3>{n // 3 + 41:05}</td>') if n % 3 == 0 else ''}"
            t"<td>{book.title}</td><td>{n % 2 + 1}</td><td>£{book.price:.2f}</td></tr>"
        )
        for n, book in enumerate(BOOKS[:9])
    ]
    return layout(
        "Your orders",
        html(
            t'<table><thead><tr><th rowspan="2">Order</th><th colspan="3">Book</th></tr>'
            t"<tr><th>title</th><th>copies</th><th>price</th></tr></thead>{rows}</table>"
        ),
    )


def archive() -> Html:
    links = {
        "/book/2": "Our first bestseller", "/old-catalogue": "The old catalogue",
        "/book/999": "A book that sold out", "/events/2019": "Readings in 2019",
        "/prices.csv": "The price list",
    }  # fmt: skip
    items = [html(t'<li><a href="{href}">{text}</a></li>') for href, text in links.items()]
    return layout("Archive", html(t"<ul>{items}</ul>"))


def sitemap(origin: str) -> str:
    paths = ["/", *(f"/category/{c}" for c in CATEGORIES), *(f"/book/{b.id}" for b in BOOKS)]
    entries = "".join(html(t"<url><loc>{origin}{path}</loc></url>") for path in paths)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>'
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    )
