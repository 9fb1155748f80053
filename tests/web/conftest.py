from tests.support.browser import browser, page
from tests.support.console import console, inbox

__all__ = ["browser", "console", "inbox", "page"]
