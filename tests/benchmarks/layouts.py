"""How often `suggest` finds the right table on real manuals, from one record's values.

The expected selectors are model-labelled. A hit has at least 95% of the expected rows, and at
least 95% of its rows are expected. The manuals come from Debian:

    apt-get install python3.11-doc postgresql-doc-15 git-doc sqlite3-doc apache2-doc \\
        debian-reference-en r-doc-html libeigen3-doc python-django-doc nodejs-doc \\
        libglib2.0-doc valgrind cmake-doc bash-doc exim4-doc-html postfix-doc haproxy-doc \\
        zsh-doc libcommons-lang3-java-doc python-sqlalchemy-doc ghc-doc erlang-doc gnuplot-doc \\
        libjsoncpp-doc python-requests-doc libxml2-doc octave-doc maxima-doc doxygen-doc libsdl2-doc \\
        wireshark-doc debian-policy debian-faq developers-reference racket-doc
"""

import time
from collections import Counter
from pathlib import Path

from nbcrawl import Page
from nbcrawl.document.fields import Fields

from .invented_layouts import LAYOUTS as INVENTED

PY, PG, APACHE = (
    "doc/python3.11/html",
    "doc/postgresql-doc-15/html",
    "doc/apache2-doc/manual/en/mod",
)
JAVA, GHC = "doc/libcommons-lang3-java/api", "doc/ghc-doc/html/libraries/base-4.15.1.0"
# `suggest` has been tuned on these.
KNOWN = [
    (f"{PY}/py-modindex.html", "tr:has(code)", "code", "em"),
    (f"{PY}/library/functions.html", "section > dl.py", ".descname", "dd p"),
    (f"{PY}/glossary.html", "dl.glossary > dt", ":scope", "+ dd p"),
    (f"{PY}/library/index.html", "li.toctree-l1", "a", "a@href"),
    (f"{PY}/index.html", "p.biglink", "a", ".linkdescr"),
    (f"{PG}/sql-commands.html", "dl.toc > dt", "a", ".refpurpose"),
    (f"{PG}/errcodes-appendix.html", "tr:has(.symbol)", ".literal", ".symbol"),
    (f"{PG}/acronyms.html", ".variablelist > dt", "acronym", "+ dd"),
    (f"{PG}/runtime-config-wal.html", "dl > dt[id]", ".varname", ".type"),
    (f"{PG}/functions-math.html", "td.func_table_entry:has(.func_signature .function)", ".func_signature", "p + p"),
    ("doc/git-doc/git-config.html", "dt.hdlist1", ":scope"),
    ("doc/sqlite3/chronology.html", "#chrontab tbody tr", "td", "td + td"),
    ("doc/sqlite3/lang_corefunc.html", "dl > dt", "b", "+ dd p"),
    ("doc/sqlite3/docs.html", "li:has(> .sh_link)", "a", "span"),
    (f"{APACHE}/index.html", ".section dt", "a", "+ dd"),
    (f"{APACHE}/core.html", ".directive-section", "h2 span", "td"),
    (f"{APACHE}/quickreference.html", ".qref tr:has(td + td)", "a", "+ tr td"),
    ("debian-reference/ch01.en.html", "#listofbasicunixcommands tbody tr", "td", "td + td"),
    ("doc/libeigen3-dev/html/annotated.html", ".directory tr", ".el", ".desc"),
    ("doc/libeigen3-dev/html/classEigen_1_1LLT.html", "tr:has(> .memItemLeft)", ".memItemLeft", ".memItemRight"),
    ("doc/python-django-doc/html/ref/settings.html", "div.section:has(> h3 code)", "h3 code", "p"),
    ("doc/nodejs/api/errors.html", "section > h4:has(code)", "code", "a@href"),
    ("gtk-doc/html/glib/glib-Strings.html", ".refsect2", "h3", "pre"),
    ("gtk-doc/html/glib/glib-Hash-Tables.html", "tr:has(.parameter_name)", ".parameter_name", ".parameter_description"),
    ("doc/valgrind/html/manual-core.html", ".variablelist > dt", ".option", "+ dd p"),
    ("doc/r-doc-html/manual/R-intro.html", "table.index-vr tr:has(code)", "code", "td:last-child a"),
    ("doc/cmake-data/html/manual/cmake-commands.7.html", "li.toctree-l1", "a", "a@href"),
    ("doc/cmake-data/html/manual/cmake.1.html", "dl.option", ".descname", "dd p"),
    ("doc/bash/examples/INDEX.html", "tr:has(td + td)", "td", "td + td"),
    ("doc/exim4-doc-html/spec_html/index.html", "li.section", "a", "a@href"),
    ("doc/exim4-doc-html/spec_html/ch-main_configuration.html", "tr:has(> td:nth-child(4))", "td", "td:nth-child(3)", "td:nth-child(4)"),
    ("doc/postfix/html/postconf.5.html", "body > dl > dt", "a", "+ dd p"),
    ("doc/postfix/html/postfix-manuals.html", "li", "a", "a@href"),
    ("doc/haproxy/lua/index.html", "dl.js.function", ".descname", "dd p"),
    ("doc/zsh-common/html/Concept-Index.html", "table.index-cp tr:has(td a)", "td a", "td:last-child a"),
    (f"{JAVA}/org/apache/commons/lang3/StringUtils.html", "#method-detail section.detail", "h3", ".return-type", ".block"),
    (f"{JAVA}/org/apache/commons/lang3/package-summary.html", "div.col-first.class-summary", "a", "+ div"),
    (f"{JAVA}/index-all.html", "dl.index > dt", "a", "+ dd"),
    ("doc/python-sqlalchemy-doc/html/core/selectable.html", "table.longtable tbody tr", ".descname", "td + td"),
    ("doc/python-sqlalchemy-doc/html/glossary.html", "dl.glossary > dt", ":scope"),
    (f"{GHC}/Data-List.html", "div.top", "a.def", ".doc p"),
    (f"{GHC}/doc-index-A.html", "tr:has(td.src)", ".src", ".module"),
    ("doc/erlang-doc/doc/man_index.html", ".man-index tr:has(td)", "td", "td + td"),
    ("doc/erlang-doc/doc/applications.html", "tr.app", "a", "a + a", "td + td"),
    ("doc/gnuplot/htmldocs/node1.html", "li", "a", "a@href"),
    ("doc/sqlite3/rescode.html", "h3", ":scope", "+ p"),
    ("doc/git-doc/git.html", ".sect2 dt:has(> a)", "a", "+ dd p"),
    ("doc/nodejs/api/deprecations.html", "section > h4", ":scope", "a@href"),
]  # fmt: skip
# These have had one round of tuning.
FURTHER = [
    ("doc/libjsoncpp-doc/class_json_1_1_value.html", "div.memitem", ".memname td", ".memdoc p"),
    ("doc/libjsoncpp-doc/files.html", ".directory tr:has(a.el[href*='_8'])", "a.el", "a.el@href"),
    ("doc/python-requests-doc/html/api.html", "dl.exception", ".descname", "dd p"),
    ("doc/python-requests-doc/html/genindex.html", ".indextable li:has(> a)", "a", "a@href"),
    ("gtk-doc/html/libxml2/libxml2-valid.html", ".refsect2", "h3", "pre"),
    ("doc/octave/octave.html/Function-Index.html", "tr:has(code)", "code", "td:last-child a"),
    ("doc/octave/octave.html/Operator-Index.html", "tr:has(code)", "code", "td:last-child a"),
    ("doc/maxima-doc/html/maxima_toc.html", ".contents li", "a", "a@href"),
    ("doc/doxygen/html/config.html", "dl > dt:has(code)", "code", "+ dd p"),
    ("doc/doxygen/html/commands.html", "h1:has(a.anchor)", ":scope", "+ p"),
    ("doc/libsdl2-doc/html/annotated.html", ".directory tr", "a.el", ".desc"),
    ("doc/libsdl2-doc/html/db/dce/_s_d_l__log_8h.html", "tr:has(> .memItemLeft)", ".memItemLeft", ".memItemRight"),
    ("doc/wireshark/wsdg_html_chunked/index.html", "dl.toc dt", "a", "a@href"),
    ("doc/wireshark/wsdg_html_chunked/lua_module_Proto.html", ".variablelist > dt", ".term", "+ dd"),
    ("doc/debian-policy/fhs/fhs-3.0.html", "div.section:has(> .titlepage h2)", "h2"),
    ("doc/debian-policy/copyright-format-1.0.html", "table:contains(Apache) tbody tr", "td", "td + td"),
    ("doc/debian/FAQ/pkg-basics.en.html", "div.section", "h2", "> p"),
    ("developers-reference/pkgs.html", "section:has(> h3)", "h3", "p"),
    ("doc/racket/reference/pairs.html", "table.RBoxed", ".RktValDef", ".RBackgroundLabelInner"),
    ("doc/racket/index.html", "tr:has(a.plainlink)", "a.plainlink", "a.plainlink@href"),
    (f"{PG}/sql-keywords-appendix.html", "tbody tr:has(.token)", ".token", "td:nth-child(2)", "td:nth-child(3)"),
    (f"{PY}/library/exceptions.html", "dl.exception", ".descname", "dd p"),
]  # fmt: skip


def try_layout(file, each, *specs):
    page = Page.from_html(Path("/usr/share", file).read_bytes())
    rows = Fields(each, {f"f{n}": spec for n, spec in enumerate(specs)})(page, page.S)
    return is_found(file, page, rows)


def is_found(file, page, rows):
    example = next(row for row in rows[len(rows) // 3 :] if all(row.values()))
    began = time.perf_counter()
    found = page.suggest(**example)
    seconds = time.perf_counter() - began
    wanted, given = (Counter(tuple(row.values()) for row in table) for table in (rows, found.rows))
    is_hit = (wanted & given).total() >= 0.95 * max(wanted.total(), given.total())
    print(
        f"{'hit ' if is_hit else 'MISS'} {seconds:.2f} s {len(page.content) // 1000:4} kB  {file}"
    )
    if not is_hit:
        print(
            f"       {(wanted & given).total()} right of {len(found.rows)}, for {len(rows)}: {dict(found)}"
        )
    return is_hit


if __name__ == "__main__":
    for name, layouts in (("known", KNOWN), ("further", FURTHER)):
        print(f"{sum(try_layout(*layout) for layout in layouts)} of {len(layouts)} {name}\n")
    hits = [is_found(name, Page.from_html(html), rows) for name, (html, rows) in INVENTED.items()]
    print(f"{sum(hits)} of {len(hits)} invented listings")
