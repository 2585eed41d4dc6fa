"""What a run of `serve` is given: the operator's setup, which is fixed, and the choices on the UI's form."""

import os
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BaseModel, Field, field_validator

from flows.kegg_options import CohortRefreshOptions
from flows.options import StudyOptions
from hypertaxa.methods import METHODS

_SETUP_VARIABLE = "HYPERTAXA_SERVE_SETUP"

MethodName = StrEnum("MethodName", {name: name for name in METHODS})  # type: ignore[misc]
Seed = Annotated[int, Field(ge=0, le=2**31 - 1)]
Resamples = Annotated[int | None, Field(ge=0, le=1000)]


class Setup(BaseModel):
    """From the command line. Runs get it through the environment, so no form changes where they read or write."""

    refresh: CohortRefreshOptions
    study: StudyOptions
    keep: int

    def hand_to_runs(self) -> None:
        os.environ[_SETUP_VARIABLE] = self.model_dump_json()

    @classmethod
    def inherited(cls) -> Self:
        return cls.model_validate_json(os.environ[_SETUP_VARIABLE])


class Choices(BaseModel):
    """The fields of the form that change a study's results."""

    methods: list[MethodName] = []
    seed: Seed = 0
    resamples: Resamples = None

    @field_validator("methods")
    @classmethod
    def _in_one_order(cls, methods: list[MethodName]) -> list[MethodName]:
        return [name for name in MethodName if name in methods]

    def applied_to(self, study: StudyOptions) -> StudyOptions:
        return study.model_copy(update=self.model_dump(mode="json"))
