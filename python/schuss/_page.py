"""A report that is kept in memory."""

import html
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, repr=False)
class Page:
    """A self-contained HTML page, which a notebook shows."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page. It replaces `path` atomically."""
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            draft = Path(folder, "page")
            draft.write_text(self.html, encoding="utf-8")
            draft.replace(path)

    def _repr_html_(self) -> str:
        # In a frame of its own, the report's style cannot reach the notebook.
        page = html.escape(self.html)
        return f'<iframe srcdoc="{page}" style="width:100%;height:48em;border:0"></iframe>'
