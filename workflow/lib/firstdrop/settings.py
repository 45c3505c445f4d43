"""The kinds of value that settings are made of."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

Count = Annotated[int, Field(gt=0, strict=True)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Section(BaseModel):
    """A mapping in the config, with fixed keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def plain(self) -> dict[str, Any]:
        """As builtins, in a fixed order."""
        return self.model_dump(mode="json")


T = TypeVar("T")


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _distinct[T](values: list[T]) -> list[T]:
    if repeated := [value for at, value in enumerate(values) if value in values[:at]]:
        raise ValueError(f"{repeated[0]} is listed twice; remove one")
    return values


def _in_percent(values: list[float]) -> list[float]:
    if max(values) <= 1 and any(0 < value < 1 for value in values):
        raise ValueError(
            "these look like fractions, but are read as percent. Write 10 for a tenth, or add 100"
            " if you do mean shares under 1%"
        )
    return values


Axis = Annotated[list[T], BeforeValidator(_listed), Field(min_length=1), AfterValidator(_distinct)]
Percent = Annotated[float, Field(ge=0, le=100, strict=True)]
Proportions = Annotated[Axis[Percent], AfterValidator(sorted), AfterValidator(_in_percent)]
Share = Annotated[float, Field(ge=0, le=1)]
Mix = Literal["easy", "random"]
