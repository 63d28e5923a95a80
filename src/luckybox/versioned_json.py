"""What every versioned JSON file shares: strict keys, and one line on why a file cannot be used."""

import os
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from luckybox.errors import InputError

MAX_BYTES = 64 << 20


class Stored(BaseModel):
    """A file, or a part of one. A file declares `version: int = Field(ge=1, le=VERSION)`."""

    # An unknown key might have changed the meaning, so it is refused rather than dropped.
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


Model = TypeVar("Model", bound=BaseModel)


def read_text(path: str | os.PathLike[str], what: str) -> str:
    """`what` names the kind of file, as in "a rule file"."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, too large for {what}.")
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path} as {what}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not {what}: it is not UTF-8 text. Save it as UTF-8.") from None


def parse(model: type[Model], text: str, source: object, what: str) -> Model:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        faults = error.errors()
    for fault in faults:
        if fault["loc"] == ("version",) and fault["type"] == "less_than_equal":
            raise InputError(
                f"{source} is in format {fault['input']}, newer than this release reads; upgrade luckybox."
            )
    place = ".".join(map(str, faults[0]["loc"]))
    detail = " ".join(f"{place}{':' * bool(place)} {faults[0]['msg']}".split())
    raise InputError(f"{source} is damaged or is not {what} ({detail}); restore it from a copy.")
