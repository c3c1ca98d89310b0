"""Names as they may be shown to others: without the folders of a path, or the secrets of an address."""

import re
from collections.abc import Iterable
from typing import Any

__all__ = ["public_name", "public_names", "public_notice"]

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*://"
_ROOT = r"(?:[A-Za-z]:[/\\]|\\\\|~?/)"
_LOCATION = re.compile(rf"(?P<address>(?:\w+::)*{_SCHEME})|{_ROOT}")
_QUOTED = re.compile(r"""(?<![\w/\\])(['"])((?:(?!\1)[^\\]|\\.)*)\1(?!\w)""")
_ADDRESS = re.compile(rf"{_SCHEME}\S+")
_QUERY = re.compile(r"""\?[\w-]+=[^\s'"]*""")
_FOLDERS = re.compile(rf"(?<![\w.:/\\]){_ROOT}(?=\S)(?:.*[/\\])?", re.DOTALL)


def public_name(name: Any) -> Any:
    r"""The last part of an absolute path or of an address. Any other value comes back as it is.

    >>> names = [r"C:\Users\ann\a.jpg", "https://a:pw@host/b.jpg?k=1/2", "s3://a:pw@bucket", "val/c.jpg", 7]
    >>> [public_name(name) for name in names]
    ['a.jpg', 'b.jpg', 'bucket', 'val/c.jpg', 7]
    """
    if not isinstance(name, str) or not (location := _LOCATION.match(name)):
        return name
    if location["address"]:
        host, _, path = re.split("[?#;]", name[location.end() :])[0].partition("/")
        return path.rstrip("/").rpartition("/")[2] or host.rpartition("@")[2]
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1] or name


def public_names(names: Iterable[Any]) -> dict[Any, Any]:
    """The public name of each of these that has another. Different names stay different.

    >>> public_names(["/north/images", "/south/images", "images", "night"])
    {'/north/images': 'images (2)', '/south/images': 'images (3)'}
    """
    distinct = set(names)
    shortened = {name: short for name in distinct if (short := public_name(name)) is not name}
    taken, last_number, renamed = distinct - shortened.keys(), dict[str, int](), {}
    for name, short in sorted(shortened.items()):
        public = short
        while public in taken:
            last_number[short] = last_number.get(short, 1) + 1
            public = f"{short} ({last_number[short]})"
        taken.add(public)
        renamed[name] = public
    return renamed


def public_notice(notice: str) -> str:
    r"""A notice is kept as a finished sentence, so this is the one text in which names must be looked for.

    Nothing tells where a bare path ends, so all from its root to the sentence's last separator is left out.

    >>> print(public_notice(r"Skipped 'C:\\my data\\a.jpg', 'tv/monitor' in /home/O'Brien/my data/gt.json."))
    Skipped 'a.jpg', 'tv/monitor' in gt.json.
    """
    notice = _QUOTED.sub(lambda quoted: f"{quoted[1]}{public_name(quoted[2])}{quoted[1]}", notice)
    notice = _QUERY.sub("", _ADDRESS.sub(lambda address: public_name(address[0]), notice))
    return _FOLDERS.sub("", notice)
