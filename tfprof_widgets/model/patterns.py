"""Users' regular expressions. They run on RE2, as in tfprof, so none can hang the kernel."""

from __future__ import annotations

from typing import Any

import re2

from .errors import ProfileError


def compile_regex(pattern: str, what: str, ignore_case: bool = False) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    options.never_capture = True
    try:
        return re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        hint = f" Did you mean '.{pattern}'?" if pattern.startswith("*") else ""
        raise ProfileError(
            f"Bad regex '{pattern}' in {what}: {cause}.{hint} The syntax is RE2's; "
            "put a backslash before a character to match it literally."
        ) from None
