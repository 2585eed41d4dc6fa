"""The auto-encoders' settings."""

from typing import Annotated, ClassVar

from pydantic import Field

from hypertaxa.methods.method import Parameters

Dimensions = Annotated[int, Field(ge=2, le=2048, description="The length of a compound's and a hyperedge's vector")]
Steps = Annotated[
    int, Field(ge=1, le=1_000_000, description="Steps: on the cohort, or with convolutions on one organism")
]
Shrinkage = Annotated[float, Field(ge=0, le=10, description="How far common hyperedges' vectors decay; 0 for none")]


class AutoencoderParameters(Parameters):
    convolutions: ClassVar[int]

    dimensions: Dimensions
    steps: Steps
    pace: float = Field(1.0, gt=0, le=10, description="A factor on every learning rate")
    shrinkage: Shrinkage = 1.0


class HyperedgesParameters(AutoencoderParameters):
    convolutions = 0

    dimensions: Dimensions = 400
    steps: Steps = 20
    shrinkage: Shrinkage = 1.6


class CompleteParameters(AutoencoderParameters):
    convolutions = 1

    dimensions: Dimensions = 200
    steps: Steps = 400


class OneHotParameters(AutoencoderParameters):
    convolutions = 2

    dimensions: Dimensions = 200
    steps: Steps = 600
