import inspect

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyquery import PyQuery

from nbcrawl import InputError, Page


def select(html):
    return Page.from_html(html).S


def texts(selection):
    return [item.text() for item in selection.items()]


@pytest.mark.parametrize(
    ("html", "css", "expected"),
    [
        ("<table><tr><td>x<td>y</table>", "table > tbody > tr > td", ["x", "y"]),
        ("<html><body><i>in</i></body></html><i>after</i>", "body > i", ["in", "after"]),
        ("<div>" * 300 + "<b>deep", "b", ["deep"]),
        ("<UL><LI CLASS=k>one<LI>two</UL>", "li.k", ["one"]),
        ('<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><h1>x</h1>', "h1", ["x"]),
        ("<template><b>inert</b></template><b>live</b>", "b", ["live"]),
        ("<div><template shadowrootmode=open><b>shown</b></template></div>", "div b", ["shown"]),
        ("", "body", [""]),
    ],
)
def test_the_tree_is_the_one_a_browser_builds(html, css, expected):
    assert texts(select(html)(css)) == expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("1<u>2</u>3", "123"),
        ("a<script>var x</script><style>b{}</style> b", "a b"),
        ("a<svg><title>icon</title></svg><noscript>Enable</noscript><iframe>x</iframe>", "a"),
        ("  many \n spaces ", "many spaces"),
        ("<p>one</p><p>two<br>three</p>", "one\ntwo\nthree"),
        ("<pre>def f():\n    <b>pass</b></pre>", "def f():\n    pass"),
        ("wo<wbr>rd<!-- c -->s", "words"),
        ("<span>" * 5000 + "x<br>y", "x\ny"),
    ],
)
def test_text_is_what_a_reader_sees(html, expected):
    assert select(f"<main>{html}</main>")("main").text() == expected


def test_a_selected_script_gives_its_source():
    assert select("<script>a =  1;\nb</script>")("script").text() == "a =  1;\nb"


LISTS = """<div id=top><ul><li>a<li class=x>b<ul><li>c</ul></ul><ol><li>d<li>e f</ol>
<h2>h</h2><p>p</p><p>q</p><a href="x.pdf">pdf</a></div>"""


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("li:first", ["a"]),
        ("li:last", ["e f"]),
        ("li:eq(2)", ["c"]),
        ("li:eq(-2)", ["d"]),
        ("li:gt(2)", ["d", "e f"]),
        ("li:lt(1), ol li:odd", ["a", "e f"]),
        ("ul:first > li:first", ["a"]),
        ("ul li:last", ["c"]),
        ("ol li:contains('e f')", ["e f"]),
        ("ol li:not(:contains(d))", ["e f"]),
        ("ol:has(li:contains(d)) li:even", ["d"]),
        (":header + p", ["p"]),
        ("h2:contains(h) ~ p", ["p", "q"]),
        ("ul li[class!=x]", ["a", "c"]),
        ("a[href$=.pdf]", ["pdf"]),
        ("ol > li:nth-child(2n + 1)", ["d"]),
    ],
)
def test_selectors_follow_jquery(css, expected):
    assert texts(select(LISTS)(css)) == expected


def test_siblings_of_several_elements_come_once_each():
    S = select("<dl><dt>a<dd>1<dt>b<dd>2</dl><dl><dd>3<dt>c<dd>4<dd class=x>5<dd>6</dl>")
    assert texts(S("dt").next_all("dd")) == texts(S("dt")("~ dd")) == list("12456")
    assert texts(S("dt").prev_all()) == list("a13")
    assert texts(S("dt").next_until(".x")) == list("1b24")
    assert sorted(texts(S("dt").siblings())) == list("123456ab")


def test_a_search_stays_inside_its_selection():
    top = select(LISTS)("#top")
    assert not top("div")
    assert not top("div li")
    assert len(top.find("> ul")) == 1
    assert texts(top("ul")("li:not(.x)")) == ["a", "c"]
    assert texts(top("h2").find("+ p")) == ["p"]
    assert len(select(LISTS)("html")) == 1


@pytest.mark.parametrize(
    "css", ["a[", "a >", ",", "p:nope", "//a", "h1::text", "li:eq(x)", "a > > b"]
)
def test_a_malformed_selector_is_named(css):
    with pytest.raises(InputError, match="is not a CSS selector") as caught:
        select(LISTS)(css)
    assert repr(css) in str(caught.value)


@given(st.text("ali.#[]()=:>+~, '\"*\\-0contains", max_size=16))
def test_any_selector_is_run_or_refused(css):
    try:
        found = select(LISTS)(css)
    except InputError:
        return
    assert len(set(found)) == len(found)


COMPOUNDS = st.sampled_from(["div", "ul", "li", "ol", "p", "*", ".x", "h2", "li:first-child"])


@given(COMPOUNDS, st.sampled_from([" ", " > ", " + ", "~", ","]), COMPOUNDS)
def test_stepwise_matching_agrees_with_the_native_engine(left, combinator, right):
    S = select(LISTS)
    assert list(S(f"{left}:contains('') {combinator} {right}")) == list(
        S(left + combinator + right)
    )


PAGE = (
    '<html><head></head><body><div id="d" class="box" style="color: red"><p class="a b">one '
    '<b>bold</b> tail</p><p id="two">two</p><p>three</p><a href="/x">link</a></div><div id="e">'
    '</div><form id="f"><input name="t" value="v"/><input type="checkbox" name="c" value="1" '
    'checked=""/><input type="radio" name="r" value="2"/><select name="s"><option value="x"'
    '>X</option><option value="y" selected="">Y</option></select><textarea name="n">hi'
    "</textarea></form></body></html>"
)
CALLS = (
    """
add_class('k n') addClass('k') remove_class('a') removeClass('a') toggle_class('a z')
toggleClass('a') has_class('a') hasClass('z') attr('class') attr('k','v') attr(k='v') attr.class_
attr['class'] remove_attr('id') removeAttr('id') css('top','0') hide() show() height('1')
width('2') eq(0).after('<i>n</i>') eq(0).before('t<i>n</i>') eq(0).append('<i>n</i>t')
eq(0).prepend('<i>n</i>')
eq(1).append_to(S('#e')) eq(1).appendTo(S('#e')) eq(1).prepend_to(S('#e'))
eq(1).prependTo(S('#e')) eq(1).insert_after(S('#e')) eq(1).insertAfter(S('#e'))
eq(1).insert_before(S('#e')) eq(1).insertBefore(S('#e')) replace_with('<i>n</i>')
replaceWith('<i>n</i>') eq(1).wrap('<u></u>') end()('option').wrap_all('<optgroup/>')
end()('option').wrapAll('<optgroup/>') empty() remove() remove('b') clone() html() html('<i>n</i>')
outer_html() outerHtml() text() text('n') eq(0) eq(-1) eq(9) children() children('b') parent()
parents() parents('div') eq(0).closest('div') next() prev() eq(0).next_all('a')
eq(0).nextAll('a') eq(2).prev_all()
eq(2).prevAll() eq(0).next_until('a') eq(0).nextUntil('a') eq(1).siblings() contents() find('b')
filter('.a') filter(lambda~i:i==1) not_('.a') is_('#two') each(lambda~i,e:e.set('n',str(i)))
map(lambda~i,e:e.tag) items('b').__next__() size() length end().size() extend(S('a'))
__add__(S('a')) root.getroot().tag xhtml_to_html() remove_namespaces()
end()('form').serialize() end()('form').serialize_array() end()('form').serializeArray()
end()('form').serialize_pairs() end()('form').serializePairs() end()('form').serialize_dict()
end()('form').serializeDict() end()('input').val() end()('select').val() end()('textarea').val()
end()('select').val('x') end()(':checked:checkbox') end()(':input').length end()(':selected')
end().make_links_absolute('https://example.org/').size() end()('<i>n</i>').replace_all('b').text()
end()('<i>n</i>').replaceAll('b').text()
""".replace("'k n'", "'k~n'")
    .replace("'a z'", "'a~z'")
    .split()
)


def comparable(value):
    if not isinstance(value, PyQuery):
        return value
    return [item if isinstance(item, str) else (item.tag, dict(item.attrib)) for item in value]


@pytest.mark.parametrize("call", CALLS)
def test_every_method_agrees_with_stock_pyquery(call):
    answers = []
    for S in (PyQuery(PAGE, parser="html" if "serialize" in call else None), select(PAGE)):
        value = eval("S('p')." + call.replace("~", " "), {"S": S})
        answers.append(
            (comparable(value), select(S.outer_html()).outer_html().replace('"selected"', '""'))
        )
    assert answers[1] == answers[0]


def test_where_pyquery_and_jquery_differ_it_follows_jquery():
    S = select(PAGE)
    assert len(S("p").closest("div")) == len(S("p").next_all("a")) == 1
    assert len(S("p").append("<i>n</i>").find("i")) == 3


def test_the_comparison_covers_every_method():
    public = {name for name in vars(PyQuery) if not name.startswith("_")}
    untested = {name for name in public if not any(name in call for call in CALLS)}
    assert untested == {"Fn", "fn", "base_url", "encoding"}
    S = select(PAGE)
    assert isinstance(S, PyQuery)
    assert (S.base_url, S.encoding) == ("https://example.org/", "utf-8")
    assert inspect.signature(S.follow) == inspect.signature(S.spider)


def test_links_are_made_absolute_against_the_base_and_past_a_bad_one():
    S = select('<base href="/d/"><a href="http://[x">bad</a><a href="y">good</a>')
    found = [a.attr("href") for a in S("a").make_links_absolute().items()]
    assert found == ["http://[x", "https://example.org/d/y"]
