import pytest
from pydantic import ValidationError

from flows.kegg_options import RefreshOptions
from hypertaxa.errors import InputError
from hypertaxa.kegg.service import URL_VARIABLE


def test_every_field_of_the_form_is_explained():
    assert all(field.get("description") for field in RefreshOptions.model_json_schema()["properties"].values())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"rate": 4}, "permits 3"),
        ({"rate": -1}, "greater than or equal to 0"),
        ({"sample": 0}, "greater than or equal to 1"),
        ({"sample": 5, "organisms": ["eco"]}, "only one of"),
        ({"kegg_url": "mirror"}, "base URL"),
        ({"kegg_url": "http://me:secret@127.0.0.1"}, URL_VARIABLE),
    ],
)
def test_a_bad_field_is_refused_before_any_work(fields, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        RefreshOptions(**fields)
    assert "secret" not in str(refusal.value)


def test_a_command_gets_one_plain_message_and_repeats_no_password(monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, "")
    with pytest.raises(InputError, match=r"^Give only one of"):
        RefreshOptions.from_command("http://127.0.0.1", sample=5, map_only=True)
    options = RefreshOptions.from_command("http://me:secret@127.0.0.1", organisms=["hsa", "eco"])
    assert options.command.endswith("refresh --organisms eco,hsa --kegg-url http://USER:PASSWORD@127.0.0.1")
