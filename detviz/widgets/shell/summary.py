"""The script-free summary that a reopened or converted notebook still shows."""

from html import escape

from detviz._support.plain_text import printable
from detviz.widgets.shell.content import Content

__all__ = ["summary_bundle"]


def summary_bundle(content: Content, css_class: str) -> dict[str, str]:
    """The headline numbers as HTML and as plain text, by MIME type."""
    about, facts = content.about, content.summary()
    cells = "".join(
        '<div style="display:inline-block;margin:8px 28px 0 0">'
        f'<div style="font-size:12px;opacity:.7">{escape(fact.label)}</div>'
        f'<div style="font-size:20px;font-weight:600">{escape(fact.value)}</div></div>'
        for fact in facts
    )
    # The two ignore classes keep MathJax from reading dollar signs in names as formulas.
    html = (
        f'<div class="{css_class} tex2jax_ignore mathjax_ignore" '
        'style="padding:14px 18px;border:1px solid #8884;border-radius:10px">'
        f'<b>{escape(about.title)}</b> <span style="opacity:.7">{escape(about.subtitle)}</span>'
        f"<div>{cells}</div>"
        '<div style="margin-top:10px;font-size:12px;opacity:.7">Run the cell to explore this.</div></div>'
    )
    lines = [f"{about.title}: {about.subtitle}", *(f"  {fact.label}: {fact.value}" for fact in facts)]
    return {"text/html": html, "text/plain": "\n".join(map(printable, lines))}
