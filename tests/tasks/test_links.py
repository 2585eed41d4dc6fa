import pytest

from tasks import links

OWN_WEB_SERVER = {"HYPERTAXA_REPORT_URL": "https://example.org/kegg/", "HYPERTAXA_OUT": "s3://bucket/kegg"}
OUR_UI = {"HYPERTAXA_UI_SHOWS_REPORTS": "1"}


@pytest.mark.parametrize(
    ("settings", "study", "link"),
    [
        ({}, "/srv/study", None),
        (OUR_UI, "/srv/a study#1", "/reports/file/srv/a%20study%231/report.html"),
        (OUR_UI, "s3://bucket/kegg/one", "/reports/s3/bucket/kegg/one/report.html"),
        (OUR_UI | OWN_WEB_SERVER, "s3://bucket/kegg/studies/one", "https://example.org/kegg/studies/one/report.html"),
        (OWN_WEB_SERVER, "s3://bucket/kegg-other/one", None),
    ],
)
def test_a_report_is_linked_only_where_a_server_shows_it(settings, study, link, monkeypatch):
    monkeypatch.setattr(links.os, "environ", settings)
    assert links.report_link(study) == link
