"""`$` as a name in cells."""

import tokenize

# A letter that Python accepts in a name, that nobody types, and that looks the part where source
# is shown. One character for another also keeps a traceback's markers in place.
NAME = "Ꞩ"


def to_python(lines: list[str]) -> list[str]:
    """Replace each `$` that is code. IPython has made strings of shell commands by now."""
    if not any("$" in line for line in lines):
        return lines
    # IPython also ends a line at a form feed and the like; the tokenizer does not.
    lines = [line + "\n" for line in "".join(lines).removesuffix("\n").split("\n")]
    try:
        for token in tokenize.generate_tokens(iter(lines.copy()).__next__):
            if token.string == "$" and token.type in (tokenize.OP, tokenize.ERRORTOKEN):
                row, column = token.start
                line = lines[row - 1]
                lines[row - 1] = line[:column] + NAME + line[column + 1 :]
    except tokenize.TokenError, SyntaxError:
        pass  # The compiler has the better message for it.
    return lines
