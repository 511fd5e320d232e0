"""MultiDoGO: customers' bare values and requests, many in Indian English."""

import csv
from zipfile import ZipFile

from stream_tagger_training.corpora.archives import members
from stream_tagger_training.corpora.corpus import NO_ANSWER, Conversation
from stream_tagger_training.sources.rows import after_prompts, caller

_TOO_NOISY = ("confirmation", "rejection", "thankyou", "greeting", "outofdomain")


def read(archive: ZipFile) -> list[Conversation]:
    intents = {
        record["utterance"]: record["intent"]
        for name in members(archive, "splits_annotated_at_sentence_level/*/train.tsv")
        for record in csv.DictReader(
            archive.read(name).decode().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE
        )
        if record["intent"] and not any(noisy in record["intent"] for noisy in _TOO_NOISY)
    }
    replies = [
        ("value", caller(text, "sd", NO_ANSWER))
        if intent == "contentonly"
        else ("open", caller(text, "sd ad", NO_ANSWER))
        for text, intent in intents.items()
        if text.split()[:1] not in (["yes"], ["no"], ["ok"], ["okay"], ["hi"], ["sure"])
    ]
    return after_prompts("multidogo", replies)
