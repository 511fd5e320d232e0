"""DIHANA: Spanish train-timetable calls between a user (U) and a machine (M)."""

import csv
import io
from collections import defaultdict
from zipfile import ZipFile

from stream_tagger.bundle import Tag
from stream_tagger_training.corpora.corpus import SPLITS, Conversation, Corpus, Row

TAGS = [
    Tag("Afirmacion", "Affirmation", "affirm"),
    Tag("Apertura", "Opening", "greeting"),
    Tag("Cierre", "Closing", "closing"),
    Tag("Confirmacion", "Request for confirmation", "question"),
    Tag("Espera", "Waiting", "hold"),
    Tag("Indefinida", "Undefined", "other"),
    Tag("Negacion", "Negation", "deny"),
    Tag("No_entendido", "Not understood", "question"),
    Tag("Nueva_consulta", "New query", "question"),
    Tag("Pregunta", "Question", "question"),
    Tag("Respuesta", "Answer", "statement"),
]


def read(archive: ZipFile) -> Corpus:
    members = {"/".join(name.split("/")[-2:]): name for name in archive.namelist()}

    def calls(split: str) -> list[Conversation]:
        rows = defaultdict(list)
        content = archive.read(members[f"dihana/{split}.csv"]).decode()
        for record in csv.DictReader(io.StringIO(content)):
            row = Row(record["Speaker"], record["Utterance"], record["Dialogue_Act"])
            rows[record["File_ID"]].append(row)
        return [Conversation(*call) for call in rows.items()]

    return Corpus(
        credit="DIHANA corpus (Benedí et al. 2006), as distributed in MIAM",
        licence="CC BY-NC-SA 4.0 (non-commercial)",
        tags=TAGS,
        splits={split: calls(split) for split in SPLITS},
    )
