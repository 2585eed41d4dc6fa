"""The auto-encoders' settings."""

from typing import Annotated, ClassVar

from pydantic import Field

from hypertaxa.methods.method import Parameters

Dimensions = Annotated[int, Field(ge=2, le=2048, description="The length of a compound's and a hyperedge's vector")]
Shrinkage = Annotated[float, Field(ge=0, le=10, description="How far common hyperedges' vectors decay; 0 for none")]


class AutoencoderParameters(Parameters):
    convolutions: ClassVar[int]
    default_steps: ClassVar[int]

    dimensions: Dimensions = 200
    steps: int | None = Field(
        None, ge=1, le=1_000_000, description="How many to take; by default, until the cohort is learned"
    )
    pace: float = Field(1.0, gt=0, le=10, description="A factor on every learning rate")
    shrinkage: Shrinkage = 1.0

    def steps_for(self, organisms: int) -> int:
        """Those of the first round. With convolutions, fewer than 70 organisms are learned in fewer steps."""
        percent = min(100, 30 + organisms) if self.convolutions else 100
        return self.steps or self.default_steps * percent // 100


class HyperedgesParameters(AutoencoderParameters):
    convolutions = 0
    default_steps = 20

    dimensions: Dimensions = 400
    shrinkage: Shrinkage = 1.6


class ConvolutionalParameters(AutoencoderParameters):
    # On KEGG's whole map no compound is in more than 32, so there the models are the paper's.
    hub_degree: int = Field(
        40, ge=0, description="A compound in more of an organism's hyperedges keeps its own vector; 0 for none"
    )


class CompleteParameters(ConvolutionalParameters):
    convolutions = 1
    default_steps = 600


class OneHotParameters(ConvolutionalParameters):
    convolutions = 2
    default_steps = 750
