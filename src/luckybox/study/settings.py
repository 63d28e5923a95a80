"""Everything that can be set about a study. The defaults are Holloway's."""

from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from luckybox.errors import InputError

PAIRS = 39
"""With nine sample sizes, Holloway's 351 rounds."""

Count = Annotated[int, Field(ge=1)]
Weight = Annotated[float, Field(ge=0, le=1)]
Preprocess = Literal["none", "centre", "scale", "whiten"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")

    pairs: Count | None = None
    """None takes `PAIRS`, or as many as the table has."""
    sizes: tuple[Count, ...] = Field(tuple(range(100, 501, 50)), min_length=1)
    validation: Count = 500
    out_of_sample: Count = 1000
    complete_only: bool = False
    """Draw among complete rows, where Holloway draws first and then drops the incomplete ones."""
    equalise: bool = True
    preprocess: Preprocess = "whiten"
    """Each step includes those before it."""
    seed: int = Field(0, ge=0)

    boxes: Count = 5
    candidates: Count = 100
    alpha: Weight = 0.5
    beta: Weight = 0.5
    penalty: float = Field(inf, ge=0)
    cover: Literal[0, 1] = 1
    as_printed: bool = False

    @field_validator("sizes")
    @classmethod
    def _ascending(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(sizes)))

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """Settings from the command line, where an option that is None was not given."""
        try:
            settings = cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            option = str(fault["loc"][0]).replace("_", "-")
            raise InputError(f"--{option} cannot be {fault['input']}. {fault['msg']}.") from None
        if settings.candidates < settings.boxes:
            raise InputError(f"--candidates must be at least --boxes, which is {settings.boxes}.")
        return settings

    def as_options(self) -> list[str]:
        """The way back to the command line."""
        options = []
        for name, value in self:
            option = name.replace("_", "-")
            if isinstance(value, bool):
                if value != type(self).model_fields[name].default:
                    options.append(f"--{option}" if value else f"--no-{option}")
            elif value is not None:
                options.append(f"--{option} {','.join(map(str, value)) if name == 'sizes' else value}")
        return options

    @property
    def part_sizes(self) -> tuple[int, int, int]:
        """How many rows a pair draws for training, for validation and to be out of sample."""
        return self.sizes[-1], self.validation, self.out_of_sample
