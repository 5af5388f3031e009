"""Count a text as next-token events: the key is the tokens before, and the category the next one.

    python -m producers.text book.txt --context 2 --prior 0.01
    streamer query text "of the"
    python -m producers.text sequel.txt --context 2 --print | streamer score text -

A token is a word, in lower case and cut to 40 characters, or one punctuation mark.
"""

import re
import string
import sys
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from producers.running import connected, paced, parser_for
from streamer import Observation

START = "<start>"
LONGEST = 40  # so that six tokens of four-byte characters still fit in a key

# A word is what is not a mark, because \w would cut at the vowel signs of many scripts.
_MARKS = re.escape(string.punctuation) + "¡«»¿।\u2010-\u2027\u2030-\u205e、。！，：；？"
_TOKEN = re.compile(rf"[^\s{_MARKS}]+(?:['-][^\s{_MARKS}]+)*|[{_MARKS}]")


def events(text: str, context: int) -> Iterator[tuple[str, str]]:
    """Each token, after the key that the `context` tokens before it make.

    >>> list(events("Don’t stop!", 2))
    [('<start> <start>', "don't"), ("<start> don't", 'stop'), ("don't stop", '!')]
    """
    before = deque([START] * context, maxlen=context)
    for found in _TOKEN.finditer(unicodedata.normalize("NFC", text).replace("’", "'")):
        token = found[0].lower()[:LONGEST]
        yield " ".join(before) or "default", token
        before.append(token)


def read(name: str) -> str:
    """The whole text, so that one that cannot be read counts nothing."""
    try:
        text = (sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()).decode(
            "utf-8-sig"
        )
    except OSError as error:
        sys.exit(f"streamer: cannot read {name!r}: {error.strerror}")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        sys.exit(f"streamer: {name!r} is not UTF-8 text; save it as UTF-8")
    return text


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("text", __doc__)
    parser.add_argument("file", help="UTF-8 text, or - for standard input")
    parser.add_argument("--model", default="text", help="the model's name (default: text)")
    parser.add_argument(
        "--context", type=int, choices=range(7), default=1, help="tokens in a key (default: 1)"
    )
    parser.add_argument("--prior", help="the pseudo-count of every token, such as 0.01")
    parser.add_argument("--print", action="store_true", help="print JSON Lines, and count nothing")
    options = parser.parse_args(arguments)
    tokens = paced(events(read(options.file), options.context), options.rate, options.count)

    if options.print:
        # Closing here, not at exit, lets a reader such as `head` stop early in peace.
        with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as out:
            for key, token in tokens:
                event = Observation(options.model, key, category=token)
                out.write(msgspec.json.encode(event) + b"\n")
        return
    sent = 0
    with connected(options) as beliefs:
        if options.prior:
            beliefs.define(options.model, kind="category", prior=options.prior)
        for key, token in tokens:
            beliefs.observe(options.model, key, category=token)
            sent += 1
    print(f"Tokens sent: {sent:,}", file=sys.stderr)


if __name__ == "__main__":
    main()
