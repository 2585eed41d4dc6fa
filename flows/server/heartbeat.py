"""Killed runs on an outside Prefect server. Nothing of a killed container or job is left to say that it has ended.

So runs send heartbeats, and an automation on the server marks as Crashed those of ours that fall silent.
"""

from contextlib import AbstractContextManager, suppress
from datetime import timedelta

import httpx
from prefect import get_client, tags
from prefect.client.schemas.objects import StateType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture

SILENCE_SECONDS = 120
TAG = "hypertaxa"

_NAME = "hypertaxa: mark killed runs as Crashed"
_SIGNS_OF_LIFE = ("heartbeat", "Completed", "Failed", "Cancelled", "Crashed")


def watched() -> AbstractContextManager[object]:
    """The runs that start in this block are watched. A server that refuses the automation stops no study."""
    with get_client(sync_client=True) as client, suppress(httpx.HTTPStatusError):
        if not client.read_automations_by_name(_NAME):
            client.create_automation(_automation())
    return tags(TAG)


def _automation() -> AutomationCore:
    silence = EventTrigger.model_validate(
        {
            "match": {"prefect.resource.id": "prefect.flow-run.*"},
            "match_related": {"prefect.resource.id": f"prefect.tag.{TAG}", "prefect.resource.role": "tag"},
            "after": {"prefect.flow-run.heartbeat"},
            "expect": {f"prefect.flow-run.{event}" for event in _SIGNS_OF_LIFE},
            "for_each": {"prefect.resource.id"},
            "posture": Posture.Proactive,
            "within": timedelta(seconds=SILENCE_SECONDS),
        }
    )
    message = "The command that started this run has gone silent."
    crash = ChangeFlowRunState(state=StateType.CRASHED, name="Crashed", message=message, force=False)
    return AutomationCore(name=_NAME, trigger=silence, actions=[crash])
