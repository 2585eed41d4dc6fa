"""How long an auto-encoder trains: in rounds, each twice as long as the last, until it has learned the cohort."""

from dataclasses import dataclass

from hypertaxa.methods.autoencoders.parameters import AutoencoderParameters

_LEARNED_F1 = 0.96
_LEAST_PROGRESS = 0.15  # A round that closes less of the gap to an F1 of 1 shows that training has stalled.
_ASSESSMENTS = 10  # In a round.
_WARM_UP = 0.03  # The share of a round in which the rates rise.
_LEAST_ROUNDS_ALLOWED = 5
_MOST_VISITS = 16  # Beyond those rounds, training ends once it has seen each organism this often.


@dataclass(frozen=True)
class Round:
    """The steps from `start` to before `stop`. Its rates fall in a straight line to 0, so that it ends settled."""

    number: int
    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    def share_remaining(self, step: int) -> float:
        return 1 - (step - self.start) / self.length

    def pace(self, step: int) -> float:
        """The share of the full rates."""
        return min(self.share_remaining(step), (step - self.start + 1) / (_WARM_UP * self.length))

    def pauses(self) -> list[int]:
        """After these steps the model is assessed, and a checkpoint saved."""
        return sorted({self.start + self.length * part // _ASSESSMENTS for part in range(_ASSESSMENTS + 1)})


def allowed_rounds(parameters: AutoencoderParameters, organisms: int, batch_size: int) -> list[Round]:
    """The most that a fit may take. It is one round if the user set its steps."""
    rounds = [Round(0, 0, parameters.steps_for(organisms))]
    if parameters.steps:
        return rounds
    while len(rounds) < _LEAST_ROUNDS_ALLOWED or rounds[-1].stop * batch_size < _MOST_VISITS * organisms:
        last = rounds[-1]
        rounds.append(Round(last.number + 1, last.stop, last.stop + 2 * last.length))
    return rounds


def is_finished(last: Round, f1_before: float, f1_after: float) -> bool:
    """Whether to stop after a round that began and ended at these F1. A first round may be too short to tell."""
    has_stalled = last.number > 0 and f1_after - f1_before < _LEAST_PROGRESS * (1 - f1_before)
    return f1_after >= _LEARNED_F1 or has_stalled
