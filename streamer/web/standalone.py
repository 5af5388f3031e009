"""The dashboard's figures and some answers as one HTML file, which needs no server."""

import html
import posixpath
import re
import time
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from streamer.core.json_text import as_json
from streamer.core.times import format_time

PAGE = Path(__file__).with_name("page")

_IMPORT = re.compile(r'(?<= from ")\.[^"]+')


def standalone_page(model: str, **answers: object) -> str:
    """page/saved.js says which `answers` it draws."""
    saved = {"model": model, "time": format_time(int(time.time())), **answers}
    # With no < left in it, a key cannot end the script element.
    data = as_json(saved).replace("<", "\\u003c")
    style = "".join((PAGE / name).read_text("utf-8") for name in ("page.css", "figures.css"))
    imports = as_json({"imports": _modules("saved.js", {})})
    start = 'import "saved.js";'
    policy = (
        f"default-src 'none'; script-src data: {_hash(imports)} {_hash(start)}; "
        f"style-src {_hash(style)}; base-uri 'none'; require-trusted-types-for 'script'"
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(model)} · streamer</title>
<style>{style}</style>
<div id="page"></div>
<noscript>These figures need JavaScript.</noscript>
<script type="application/json" id="answers">{data}</script>
<script type="importmap">{imports}</script>
<script type="module">{start}</script>
</html>
"""


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """A module and all that it imports, as data: URLs, in which no import can be relative."""

    def imported(relative: re.Match[str]) -> str:
        other = posixpath.normpath(posixpath.join(posixpath.dirname(name), relative[0]))
        _modules(other, found)
        return other

    if name not in found:
        source = _IMPORT.sub(imported, (PAGE / name).read_text("utf-8"))
        found[name] = f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"
    return found


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
