"""A notice as the JSON that Slack's incoming webhooks take. Users' text stays text in it."""

from html import escape

from streamer.errors import printable
from streamer.store.journal import Notice

_LISTED = 10
_LINE = 250
"""Characters. Slack refuses a block of over 3,000."""


def message(notice: Notice, namespace: str) -> dict[str, object]:
    """Slack shows `blocks`, which are plain text. Its imitators show `text`, and format it."""
    reasons = notice.details + [""] * _LISTED
    pairs = zip(notice.keys[:_LISTED], reasons, strict=False)
    lines = [f"{_cut(key, 100)}: {why}" if why else key for key, why in pairs] or notice.details
    lines = [_cut(printable(line), _LINE) for line in lines]
    if notice.rule and (more := (notice.count or 0) - len(lines)):
        lines.append(f"and {more:,} more")
    title = _cut(f"[{namespace}] {notice.headline}", 2 * _LINE)
    footer = f"{notice.time}, id {notice.id}"
    if notice.missed:
        footer += f". {notice.missed:,} earlier messages were dropped while they could not be sent"
    as_code = (f"`{_safe(line).replace('`', 'ˋ')}`" for line in lines)
    parts = [_safe(title), "\n".join(_cut(_safe(line), _LINE) for line in lines)]
    return {
        "text": "\n".join([_safe(title), *as_code, footer]),
        "blocks": [
            *({"type": "section", "text": _plain(part)} for part in parts if part),
            {"type": "context", "elements": [_plain(footer)]},
        ],
        "unfurl_links": False,
        "unfurl_media": False,
        "id": notice.id,
        "status": notice.status,
    }


def _safe(text: str) -> str:
    """Slack acts on what is between < and >, such as <!channel>."""
    return escape(text, quote=False)


def _plain(text: str) -> dict[str, object]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
