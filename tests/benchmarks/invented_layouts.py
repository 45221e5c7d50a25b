"""Listing pages in the styles of ordinary websites, with the rows wanted from each.

The layouts and their expected rows are invented and model-labelled. A value is the
whitespace-collapsed text of one element or the value of one attribute (absolute against
https://example.org/ for href and src), or None where a record lacks the field.
"""

# fmt: off
from html import escape
from urllib.parse import urljoin

LAYOUTS: dict[str, tuple[str, list[dict[str, str | None]]]] = {}

PLACES = ["Lisbon", "Tromsø", "Kyoto", "Leeds", "Valparaíso", "Ghent", "Nairobi", "Quebec", "Hobart", "Kraków", "Oaxaca", "Tallinn", "Porto", "Bergen", "Cork", "Dunedin", "Graz", "Halifax", "Izmir", "Jaipur", "Lyon", "Malmö", "Naples", "Osaka", "Perth"]
GOODS = ["Oak Desk Lamp", "Linen Apron", "Salt & Pepper Mill", "Cast Iron Skillet, 26 cm", "Wool Throw", "Enamel Mug", "Folding Stool", "Copper Kettle", "Canvas Tote", "Wall Clock", "Bread Knife", "Glass Carafe", "Picnic Basket", "Cork Mat", "Stoneware Bowl (Set of 4)", "Brass Hook"]
TOPICS = ["night trains", "rooftop solar", "the harbour tunnel", "bike lanes", "public libraries", "flood defences", "street markets"]
DISHES = ["Lentil Soup", "Mushroom Risotto", "Plum Crumble", "Shakshuka", "Mac & Cheese", "Miso Aubergine", "Soda Bread", "Fish Pie", "Pad Thai", "Crème Brûlée"]
ROLES = ["Data Engineer", "Warehouse Supervisor", "Senior Accountant", "Staff Nurse", "UX Designer", "Site Electrician", "Pastry Chef", "Support Analyst", "Lab Technician", "Head of Sales", "Bus Driver", "Technical Writer"]
TERMS = ["Aquifer", "Baseflow", "Catchment", "Delta", "Estuary", "Floodplain", "Groundwater", "Headwater", "Infiltration", "Levee", "Meander", "Oxbow lake", "Runoff", "Weir"]


def _values(i):
    """Give the raw material of record i."""
    place, topic = PLACES[i], TOPICS[i % 7]
    return {
        "i": i, "rank": i + 1, "id": 4100 + i * 37, "n": (i * 53 + 17) % 240, "small": i * 7 % 4 + 1, "parity": ("odd", "even")[i % 2],
        "place": place, "town": PLACES[(i * i + 3) % 11], "topic": topic, "good": GOODS[i % 16], "dish": DISHES[i % 10], "role": ROLES[i % 12], "term": TERMS[i % 14],
        "headline": (f"{place} votes on {topic}", f"What {place} learned from {topic}", f"A year of {topic} in {place}")[i % 3],
        "blurb": f"After {i + 3} months of debate, {place} has published its plans for {topic}.",
        "firm": f"{place} {('Freight', 'Foods', 'Analytics', 'Marine')[i % 4]} Ltd", "user": f"user{(i * i * 5 + 17) % 41}",
        "price": f"{12 + i * 29 % 83}.{('00', '50', '99')[i % 3]}", "old": f"{105 + i * 3}.00", "big": f"{185000 + i * 73 % 31 * 12500:,}",
        "date": f"March {28 - i}, 2025", "iso": f"2025-03-{28 - i:02}", "time": f"{10 + i % 3 * 4}:{i % 2 * 30:02}",
    }


def _surround(style, title, body):
    """Put a listing among a header, breadcrumb, sidebar, pager and footer."""
    def links(labels, item):
        return "".join(item.format(f'<a href="/{label.lower().replace(" ", "-")}/">{label}</a>') for label in labels)

    nav, side, foot = ["Home", "Browse", "Latest", "About", "Contact", "Sign in"], PLACES[12:22], ["Privacy", "Terms", "Accessibility", "Help"]
    pager = "".join(f'<a href="?page={n}">{n}</a> ' for n in (2, 3, 4)) + '<a rel="next" href="?page=2">Next</a>'
    page = (
        f'<header class="site-header"><nav><ul class="menu">{links(nav, "<li>{}</li>")}</ul></nav></header><nav class="breadcrumb"><a href="/">Home</a> / <span>{title}</span></nav><main id="main"><h1>{title}</h1>{body}<nav class="pagination">{pager}</nav></main><aside class="sidebar"><h3>Popular</h3><ul>{links(side, "<li class=item>{} <span class=count>(12)</span></li>")}</ul></aside><footer><ul>{links(foot, "<li>{}</li>")}</ul><p>© 2025 Example</p></footer>',
        f'<div class="navbar">{links(nav, "<div class=nav-item>{}</div>")}</div><div class="container"><ol class="breadcrumb"><li><a href="/">Home</a></li><li>{title}</li></ol><div class="row"><div class="col-3"><h5>Filter</h5>{links(side, "<div class=mb-2>{}</div>")}</div><div class="col-9"><h1>{title}</h1>{body}<div class="pager">{pager}</div></div></div></div><div class="footer">{links(foot, "{} ")}<p>© 2025 Example</p></div>',
        f'<div id="top">{links(nav, "{} | ")}</div><p id="trail"><a href="/">Home</a> &gt; {title}</p><div id="side"><table><tr><th>See also</th></tr>{links(side, "<tr><td>{}</td></tr>")}</table></div><div id="content"><h2>{title}</h2>{body}<p>Page 1 {pager}</p></div><div id="bottom"><small>{links(foot, "{} ")}</small></div>',
    )[style]
    return f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{title} | Example</title></head><body>{page}</body></html>'


def _add(name, title, style, count, wrapper, record, fields, *, vary=None, group=None):
    """Render count records into the wrapper's {}.

    A field is a template, or (template, test) if only records passing the test have it.
    vary maps a placeholder to a function from the record's index to a template, and
    group is (records per group, a wrapper with an {items} placeholder).
    """
    items, rows = [], []
    for i in range(count):
        raw = _values(i)
        safe = {key: escape(str(value)) for key, value in raw.items()}
        items.append(record.format(**safe, **{key: pick(i).format(**safe) for key, pick in (vary or {}).items()}))
        row = {}
        for key, field in fields.items():
            template, present = (field, True) if isinstance(field, str) else (field[0], field[1](i))
            value = template.format(**raw)
            row[key] = None if not present else urljoin("https://example.org/", value) if key in {"url", "image"} else value
        rows.append(row)
    if group:
        size, box = group
        items = [box.format(items="\n".join(items[i:i + size]), **_values(i)) for i in range(0, count, size)]
    LAYOUTS[name] = (_surround(style, title, wrapper.format("\n".join(items))), rows)


def _when(test, yes, no=""):
    return lambda i: yes if test(i) else no


def _most(i):
    return i % 4 != 2


def _some(i):
    return i % 3 == 1


_add("bootstrap_cards", "Homeware", 1, 12, '<div class="row row-cols-md-3 g-4">{}</div>',
     '<div class="col"><div class="card h-100"><img class="card-img-top" src="/img/{id}.jpg" alt=""><div class="card-body"><h5 class="card-title">{good}</h5><p class="card-text text-muted">Made in {town}</p><p class="card-text fw-bold">${price}</p><a class="btn btn-primary" href="/p/{id}">View</a></div></div></div>',
     {"name": "{good}", "price": "${price}", "image": "/img/{id}.jpg", "url": "/p/{id}"})
_add("tailwind_directory", "Suppliers", 0, 14, '<ul role="list" class="divide-y divide-gray-100">{}</ul>',
     '<li class="flex justify-between gap-x-6 py-5 hover:bg-gray-50"><div class="min-w-0 md:w-1/2"><p class="text-sm/6 font-semibold text-gray-900">{firm}</p><p class="mt-1 text-xs/5 text-gray-500">sales{id}@example.org</p></div><div class="hidden sm:flex sm:flex-col"><p class="text-sm/6 text-gray-900">{town}</p><p class="mt-1 text-xs/5 text-gray-500">Joined {date}</p></div></li>',
     {"company": "{firm}", "email": "sales{id}@example.org", "city": "{town}"})
_add("css_modules_hotels", "Hotels", 0, 10, '<div class="Results_grid__x91Qa">{}</div>',
     '<div class="StayCard_root__3kF9z"><a class="StayCard_link__Zp01c" href="/stay/{id}"><div class="Text_base__8hTq2 StayCard_name__b7Yw1">Hotel {place}</div></a>{score}<div class="StayCard_foot__Qm4e0"><span class="Text_base__8hTq2 Price_amount__1dLx7">€{price}</span><span class="Text_base__8hTq2">per night</span></div></div>',
     {"name": "Hotel {place}", "score": ("8.{small}", _most), "price": "€{price}"}, vary={"score": _when(_most, '<span class="Text_base__8hTq2 Score_pill__uV52n">8.{small}</span>')})
_add("woocommerce_sale", "Shop", 0, 16, '<p class="woocommerce-result-count">Showing 1-16 of 61 results</p><ul class="products columns-4">{}</ul>',
     '<li class="product type-product post-{id} instock{sale}"><a href="/product/{id}/" class="woocommerce-LoopProduct-link"><img src="/uploads/{id}-300x300.jpg" alt=""><h2 class="woocommerce-loop-product__title">{good}</h2><span class="price">{amount}</span></a><a href="?add-to-cart={id}" class="button add_to_cart_button">Add to basket</a></li>',
     {"name": "{good}", "price": "£{price}", "was": ("£{old}", _some), "url": "/product/{id}/"},
     vary={"sale": _when(_some, " sale"), "amount": _when(_some, '<del><span class="amount"><bdi><span class="currency">£</span>{old}</bdi></span></del> <ins><span class="amount"><bdi><span class="currency">£</span>{price}</bdi></span></ins>', '<span class="amount"><bdi><span class="currency">£</span>{price}</bdi></span>')})
_add("shopify_collection", "All products", 0, 12, '<ul id="product-grid" class="grid product-grid">{}</ul>',
     '<li class="grid__item"><div class="card-wrapper"><div class="card__media"><img src="//example.org/cdn/{id}.jpg?width=533" alt="{good}">{badge}</div><div class="card__information"><h3 class="card__heading"><a id="CardLink-{id}" href="/products/{id}">\n  {good}\n</a></h3><span class="visually-hidden">Vendor:</span><div class="caption light">{town} Works</div><div class="price"><span class="visually-hidden">Regular price</span><span class="price-item">\n ${price} USD </span></div></div></div></li>',
     {"name": "{good}", "vendor": "{town} Works", "price": "${price} USD", "image": "/cdn/{id}.jpg?width=533"}, vary={"badge": _when(_some, '<span class="badge">Sold out</span>')})
_add("wordpress_blog", "Blog", 0, 10, "{}",
     '<article id="post-{id}" class="post-{id} post type-post hentry category-c{small}"><header class="entry-header"><h2 class="entry-title"><a href="/2025/03/{id}/" rel="bookmark">{headline}</a></h2><div class="entry-meta">Posted on <a href="/2025/03/{id}/"><time class="entry-date" datetime="{iso}">{date}</time></a> by <span class="author vcard"><a href="/author/{user}/">{user}</a></span></div></header><div class="entry-summary"><p>{blurb}</p><p><a class="more-link" href="/2025/03/{id}/#more">Continue reading</a></p></div></article>',
     {"title": "{headline}", "date": "{date}", "author": "{user}", "excerpt": "{blurb}"})
_add("news_front", "World", 0, 13, '<section class="front-section">{}</section>',
     '<div class="promo {size}"><span class="promo__kicker">{town}</span><a class="promo__link" href="/news/{id}">{heading}</a>{summary}<time datetime="{iso}T08:00Z">{rank}d ago</time></div>',
     {"headline": "{headline}", "url": "/news/{id}", "summary": ("{blurb}", _most), "published": "{iso}T08:00Z"},
     vary={"size": _when(bool, "promo--small", "promo--lead"), "heading": _when(bool, '<h3 class="promo__title">{headline}</h3>', '<h2 class="promo__title">{headline}</h2>'), "summary": _when(_most, '<p class="promo__summary">{blurb}</p>')})
_add("forum_threads", "General discussion", 2, 20, '<ul class="topiclist"><li class="header"><dl><dt>Topics</dt><dd class="posts">Replies</dd><dd class="lastpost">Last post</dd></dl></li></ul><ul class="topiclist topics">{}</ul>',
     '<li class="row {parity}{sticky}"><dl><dt><a class="topictitle" href="viewtopic.php?t={id}">{headline}</a><br>by <a class="username" href="/u/{user}">{user}</a> » {date}</dt><dd class="posts">{n}</dd><dd class="lastpost">by <a class="username" href="/u/user{n}">user{n}</a><br>{time}</dd></dl></li>',
     {"title": "{headline}", "starter": "{user}", "replies": "{n}", "url": "viewtopic.php?t={id}"}, vary={"sticky": _when(lambda i: i < 2, " sticky")})
_add("job_board", "Vacancies", 1, 12, "<div>{}</div>",
     '<div data-testid="job-card" data-job-id="{id}"><h2><a href="/jobs/{id}"><span>{role}</span></a></h2><div><span data-testid="company">{firm}</span><span data-testid="location">{town}</span></div><div class="chips">{salary}<span class="chip">Full-time</span></div></div>',
     {"title": "{role}", "company": "{firm}", "location": "{town}", "salary": ("£4{small},000 a year", _most)}, vary={"salary": _when(_most, '<span class="chip salary">£4{small},000 a year</span>')})
_add("property_listings", "Homes for sale", 1, 15, '<div class="results">{}</div>',
     '<div class="result"><div class="property"><a href="/homes/{id}"><img src="/photos/{id}.webp" alt=""></a><div class="property-price">£{big}</div><address>{rank} {place} Road, {town}</address><ul class="facts"><li>{small} bed</li><li>1 bath</li><li>{id} sq ft plot</li></ul></div></div>{advert}',
     {"address": "{rank} {place} Road, {town}", "price": "£{big}", "bedrooms": "{small} bed", "url": "/homes/{id}"}, vary={"advert": _when(lambda i: i % 6 == 3, '<div class="result"><div class="advert"><a href="/mortgages">Compare mortgages</a></div></div>')})
_add("wiki_table", "List of bridges", 2, 22, '<table class="infobox"><tr><th>Type</th><td>List</td></tr></table><table class="wikitable sortable"><tbody><tr><th>Name</th><th>Location</th><th>Span (m)</th><th>Opened</th></tr>{}</tbody></table>',
     '<tr><th scope="row"><a href="/wiki/Bridge_{id}">{place} Bridge</a>{note}</th><td>{where}</td><td align="right">1{n}</td><td>19{rank:0>2}</td></tr>',
     {"name": "{place} Bridge", "location": "{town}", "span": "1{n}", "opened": "19{rank:0>2}"}, vary={"note": _when(_some, '<sup class="reference"><a href="#cite-{i}">[{i}]</a></sup>'), "where": _when(_most, '<a href="/wiki/{town}">{town}</a>', "{town}")})
_add("sports_standings", "League table", 1, 18, '<table class="table standings"><thead><tr><th>Pos</th><th>Club</th><th>Pl</th><th>GF</th><th>Pts</th></tr></thead><tbody>{}</tbody></table>',
     '<tr class="{zone}"><td class="num">{rank}</td><td class="team"><a href="/clubs/{id}"><span class="long">{place} FC</span> <abbr class="short">{place:.3}</abbr></a></td><td class="num">34</td><td class="num">5{small}</td><td class="num"><strong>{points}</strong></td></tr>',
     {"club": "{place} FC", "position": "{rank}", "played": "34", "goals_for": "5{small}"}, vary={"zone": lambda i: "promotion" if i < 3 else "relegation" if i > 15 else "", "points": lambda i: str(78 - 3 * i)})
_add("search_results", "Search results", 0, 10, '<p>About 1,240 results</p><ol id="results">{}</ol>',
     '<li><h3><a href="https://example.org/docs/{id}?ref=search&amp;pos={rank}"><em>Transport</em> plan for {place}</a></h3><cite>example.org/docs/{id}</cite><p>{blurb} The <em>transport</em> budget …</p></li>',
     {"title": "Transport plan for {place}", "url": "/docs/{id}?ref=search&pos={rank}", "snippet": "{blurb} The transport budget …"})
_add("link_aggregator", "Top stories", 2, 25, '<table class="itemlist">{}</table>',
     '<tr class="story" id="s{id}"><td class="title"><span class="rank">{rank}.</span></td><td class="title"><span class="titleline"><a href="/out/{id}">{headline}</a> <span class="site">(<a href="/from?site=example.org">example.org</a>)</span></span></td></tr><tr><td></td><td class="subtext">{meta}<a href="/item?id={id}">{rank} hours ago</a> | <a href="/item?id={id}">{small} comments</a></td></tr><tr class="spacer"></tr>',
     {"title": "{headline}", "url": "/out/{id}", "points": ("{n} points", lambda i: i != 11), "user": ("{user}", lambda i: i != 11)}, vary={"meta": _when(lambda i: i != 11, '<span class="score">{n} points</span> by <a class="by" href="/user?id={user}">{user}</a> ')})
_add("quotes", "Sayings", 1, 10, "{}",
     '<figure class="quote"><blockquote>“All roads lead to {place}, except on market day.”</blockquote><figcaption>from <cite>The {town} Almanac</cite> <a href="/source/{id}">(about)</a></figcaption><div class="tags">Tags: {tags}</div></figure>',
     {"quote": "“All roads lead to {place}, except on market day.”", "source": "The {town} Almanac"}, vary={"tags": lambda i: " ".join(f'<a class="tag" href="/tag/{tag}">{tag}</a>' for tag in ("travel", "life", "humour")[:i % 4])})
_add("government_register", "Register of licensed operators", 0, 20, '<table class="gov-table"><caption>Current licences</caption><thead><tr class="gov-table__row"><th>Licence</th><th>Operator</th><th>Issued</th><th>Status</th></tr></thead><tbody>{}</tbody></table>',
     '<tr class="gov-table__row"><td class="gov-table__cell"><a class="gov-link" href="/licence/{id}">OP/{id}</a></td><td class="gov-table__cell">{firm}</td><td class="gov-table__cell">{iso}</td><td class="gov-table__cell">{status}</td></tr>',
     {"licence": "OP/{id}", "operator": "{firm}", "issued": "{iso}"}, vary={"status": _when(_most, '<strong class="gov-tag gov-tag--green">Active</strong>', '<strong class="gov-tag gov-tag--red">Suspended</strong>')})
_add("events_by_day", "Events", 0, 14, '<div class="calendar">{}</div>',
     '<li class="event"><span class="event-time">{time}</span><div><a class="event-name" href="/events/{id}">Films from {place}</a><span class="event-venue">{town} Hall</span></div></li>',
     {"event": "Films from {place}", "time": "{time}", "venue": "{town} Hall"}, group=(3, '<section class="day"><h2>{rank} April</h2><ul>{items}</ul></section>'))
_add("recipe_microdata", "Recipes", 1, 10, '<div itemscope itemtype="https://schema.org/ItemList">{}</div>',
     '<div itemscope itemtype="https://schema.org/Recipe"><img itemprop="image" src="/food/{id}.jpg" alt=""><h3 itemprop="name"><a itemprop="url" href="/recipes/{id}">{dish}</a></h3><p><time itemprop="totalTime" datetime="PT{small}5M">{small}5 mins</time> · <span itemprop="recipeYield">Serves {small}</span></p>{rating}</div>',
     {"name": "{dish}", "time": "{small}5 mins", "rating": ("4.{i}", _most), "image": "/food/{id}.jpg"}, vary={"rating": _when(_most, '<p itemprop="aggregateRating" itemscope><span itemprop="ratingValue">4.{i}</span> (<span itemprop="ratingCount">{n}</span>)</p>')})
_add("definition_list", "Glossary", 2, 14, '<dl class="glossary">{}</dl>',
     '<dt id="term-{id}">{term}</dt><dd>A feature of rivers, described in <a href="/guide/{rank}">chapter {rank}</a> and seen near {place}.</dd>',
     {"term": "{term}", "definition": "A feature of rivers, described in chapter {rank} and seen near {place}."})
_add("flat_press_releases", "Press releases", 2, 9, "<p>Announcements from the last month.</p>{}",
     '<h3><a href="press/{id}.html">{headline}</a></h3><p><i>{date}</i></p><p>{blurb}</p><hr>',
     {"title": "{headline}", "date": "{date}", "summary": "{blurb}", "url": "press/{id}.html"})
_add("labelled_specs", "Used vans", 1, 11, '<div class="stock">{}</div>',
     '<div class="vehicle"><h4>{place} Courier 2.0</h4><dl>{owners}<dt>Mileage</dt><dd>{big} km</dd><dt>Location</dt><dd>{town}</dd></dl></div>',
     {"model": "{place} Courier 2.0", "mileage": "{big} km", "location": "{town}", "owners": ("{small}", _most)}, vary={"owners": _when(_most, "<dt>Owners</dt><dd>{small}</dd>")})
_add("video_custom_elements", "Videos", 0, 16, "<video-grid>{}</video-grid>",
     '<video-tile class="style-scope"><a id="thumbnail" href="/watch?v={id}"><img src="/blank.gif" data-src="https://example.org/thumbs/{id}.jpg" alt=""><time-badge>{time}</time-badge></a><a id="video-title" href="/watch?v={id}">Walking tour of {place}</a><div id="meta"><span class="style-scope">{n}K views</span><span class="style-scope">{rank} weeks ago</span></div></video-tile>',
     {"title": "Walking tour of {place}", "duration": "{time}", "views": "{n}K views", "image": "/thumbs/{id}.jpg"})
_add("reviews_in_rows", "Customer reviews", 1, 8, '<div class="reviews">{}</div>',
     '<div class="col-md-4"><div class="css-1x9k2ab"><div class="css-7tq0mz" role="img" aria-label="{small} out of 5 stars"></div><h4 class="css-ku3p1d">{good}: first impressions</h4><p class="css-0fj82s">Arrived in {town} after {rank} days.</p><p class="css-m41zzq">{user}</p></div></div>',
     {"title": "{good}: first impressions", "stars": "{small} out of 5 stars", "reviewer": "{user}"}, group=(3, '<div class="row">{items}</div>'))
_add("document_downloads", "Annual reports", 2, 17, "<ul>{}</ul>",
     '<li><a href="files/report-{id}.pdf">{place} annual report</a> <small>PDF, {n} KB</small></li>',
     {"title": "{place} annual report", "url": "files/report-{id}.pdf", "size": "PDF, {n} KB"})
