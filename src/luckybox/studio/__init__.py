"""Draw boxes and watch the certificate: one Workspace, reached over HTTP or as a notebook widget."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

STATIC = Path(__file__).parent / "static"

Json = dict[str, Any]


class Message(BaseModel):
    """Something that a page sends."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)
