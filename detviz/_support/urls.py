"""URLs, which may carry passwords and tokens."""

import re
from urllib.parse import unquote

__all__ = ["is_url", "without_credentials"]

_URL = re.compile(r"([a-z][a-z0-9+]*::)*[a-z][a-z0-9+]+://", re.IGNORECASE)
# A secret key may hold "/" and "@", so all before the last "@" goes if there is a password.
_USER = re.compile(r"(?<=://)(?:[^/\s:@]*:(?!//)\S*|[^/\s]*)@")
_QUERY = re.compile(r"(://[^\s?]*)\?([^\s'\"]*)")


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def without_credentials(text: str, url: str = "") -> str:
    """The text without the user, password and query of any URL in it, nor those of `url` on their own.

    >>> without_credentials("s3://key:se/cr@t@bucket/val"), without_credentials("https://host/val?sig=abc")
    ('s3://bucket/val', 'https://host/val')
    """
    text = _QUERY.sub(r"\1", _USER.sub("", text))
    users = [part for user in _USER.findall(url) for part in user[:-1].split(":", 1)]
    for secret in filter(None, [*users, *(query for _, query in _QUERY.findall(url))]):
        for spelling in (secret, unquote(secret)):
            text = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", "…", text)
    return text
