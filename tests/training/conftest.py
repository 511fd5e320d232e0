import csv

import pytest

from stream_tagger_training.service_calls import service_calls
from stream_tagger_training.service_calls.tags import TAGS

OWN_ACTS = {"question": "Pregunta abierta", "affirm": "sí", "deny": "no"}


@pytest.fixture(scope="session")
def own_table(tmp_path_factory):
    """Invented calls under a tag set of four."""
    acts = {tag.act: OWN_ACTS.get(tag.group, "other") for tag in TAGS}
    path = tmp_path_factory.mktemp("own") / "calls.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["conversation_id", "speaker", "text", "act"])
        for call in service_calls(160, seed=9):
            writer.writerows([call.id, row.speaker, row.text, acts[row.act]] for row in call.rows)
    return path
