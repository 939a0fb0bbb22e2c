"""Results as HTML: a page to send to a colleague, and a summary for notebooks."""

from bayesdiff.reporting.rendering import notebook_html, report

__all__ = ["notebook_html", "report"]
