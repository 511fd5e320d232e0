"""A user's own labelled dialogues, from CSV or JSON Lines."""

import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from stream_tagger.bundle import Tag
from stream_tagger.errors import BadInputError
from stream_tagger.files import file_format, json_values, tables
from stream_tagger.files.source import as_text
from stream_tagger_training.corpora import dihana, swda
from stream_tagger_training.corpora.corpus import (
    NO_ANSWER,
    SPLITS,
    Conversation,
    Corpus,
    CorpusError,
    Row,
)
from stream_tagger_training.progress import report

MIN_CONVERSATIONS = 3
MIN_UTTERANCES = 20
_REQUIRED = ("conversation_id", "speaker", "text", "act")
_KNOWN_TAGS = {tag.act: tag for tag in (*swda.TAGS, *dihana.TAGS)}


def read(path: Path, groups: dict[str, str], whole: bool = False) -> Corpus:
    """Read a table, or raise `CorpusError`. A row without an act is context.

    `groups` maps acts to groups. With `whole`, all of the table is one test split.
    """
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    chosen_splits: dict[str, str] = {}
    listed_groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line, record in _records(path):
        if not record["text"]:
            continue
        if not record["conversation_id"]:
            raise CorpusError(f"{path}, line {line}: `conversation_id` is empty")
        answer = record.get("answer", "").lower()
        if answer not in ("", "yes", "no", "unsure", NO_ANSWER):
            raise CorpusError(f"{path}, line {line}: `answer` must be yes, no, unsure or none")
        conversation, act = (
            record["conversation_id"],
            _plain(record["act"] or record.get("group", "")),
        )
        if (earlier := spellings.setdefault(act.casefold(), act)) != act and not whole:
            raise CorpusError(
                f"{path}, line {line}: the acts {act!r} and {earlier!r} differ only in case: "
                "spell them alike, or rename one"
            )
        rows[conversation].append(Row(record["speaker"], record["text"], earlier, answer=answer))
        if (group := record.get("group")) and listed_groups.setdefault(act, group) != group:
            raise CorpusError(f"{path}, line {line}: the act {act!r} is in two groups")
        if "split" in record and not whole:
            split = record["split"].lower()
            if split not in SPLITS or chosen_splits.setdefault(conversation, split) != split:
                raise CorpusError(
                    f"{path}, line {line}: `split` must be train, dev or test, "
                    "and the same for a whole conversation"
                )

    calls = [Conversation(*call) for call in rows.items()]
    acts = sorted({row.act for call in calls for row in call.rows if row.act})
    if not acts:
        raise CorpusError(f"{path}: no row has an `act`")
    groups = {_plain(act): group for act, group in groups.items()}
    # A user's "no" is not SwDA's tag of that name, unless most of their acts are SwDA's too.
    borrowed = _KNOWN_TAGS if 2 * len(_KNOWN_TAGS.keys() & acts) > len(acts) else {}
    tags = [_grouped(borrowed.get(act, Tag(act, act, act)), listed_groups | groups) for act in acts]
    splits = (
        {"train": [], "dev": [], "test": calls} if whole else _split(path, calls, chosen_splits)
    )
    return Corpus(f"the user's own table, {path.name}", "the terms of that data", tags, splits)


def _plain(act: str) -> str:
    return unicodedata.normalize("NFKC", act)


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    is_json = file_format(path.name, None) == "json"
    with path.open("rb") as stream:
        for line, found in (json_values.payloads if is_json else tables.rows)(as_text(stream)):
            try:
                if isinstance(found, BadInputError):
                    raise found
                # Encoding a row refuses the bytes in it that were not UTF-8.
                values = msgspec.json.decode(
                    found if isinstance(found, bytes) else msgspec.json.encode(found)
                )
            except UnicodeError:
                raise CorpusError(
                    f"{path}, line {line}: not UTF-8; save the file as UTF-8"
                ) from None
            except ValueError as error:
                raise CorpusError(f"{path}, line {line}: {error}") from None
            if missing := [column for column in _REQUIRED if column not in values]:
                raise CorpusError(
                    f"{path} has no `{missing[0]}` column; it needs {', '.join(_REQUIRED)}"
                )
            yield (
                line,
                {key: "" if value is None else str(value).strip() for key, value in values.items()},
            )


def _grouped(tag: Tag, groups: dict[str, str]) -> Tag:
    # A group ends a topic's name, so it takes only the characters that Kafka allows.
    plain = unicodedata.normalize("NFKD", groups.get(tag.act, tag.group)).encode("ascii", "ignore")
    group = re.sub(r"[^a-z0-9_]+", "-", plain.decode().lower()).strip("-")[:64]
    return Tag(tag.act, tag.name, group if group not in ("", "interim") else "other")


def _split(
    path: Path, calls: list[Conversation], chosen: dict[str, str]
) -> dict[str, list[Conversation]]:
    utterances = sum(bool(row.act) for call in calls for row in call.rows)
    if len(calls) < MIN_CONVERSATIONS or utterances < MIN_UTTERANCES:
        raise CorpusError(
            f"{path} has too little data: {utterances} utterances in {len(calls)} conversations. "
            f"Training needs at least {MIN_UTTERANCES} in {MIN_CONVERSATIONS}, "
            "and does well from about 500"
        )
    if not chosen:
        # Seeded apart from the recipe, so that `evaluate` finds the same test conversations.
        ids = sorted(call.id for call in calls)
        random.Random(0).shuffle(ids)
        tenth = max(len(ids) // 10, 1)
        chosen = dict(
            zip(ids, ["test"] * tenth + ["dev"] * tenth + ["train"] * len(ids), strict=False)
        )
    splits = {split: [call for call in calls if chosen[call.id] == split] for split in SPLITS}
    if empty := [
        split
        for split, members in splits.items()
        if not any(row.act for call in members for row in call.rows)
    ]:
        raise CorpusError(f"{path}: no labelled conversation is in the {empty[0]} split")

    acts = {
        split: {row.act for call in members for row in call.rows if row.act}
        for split, members in splits.items()
    }
    if len(acts["train"]) < 2:
        raise CorpusError(f"{path}: the training conversations need at least two different acts")
    if unseen := sorted((acts["dev"] | acts["test"]) - acts["train"]):
        report(
            f"warning: {', '.join(map(repr, unseen))} occurs only in dev or test conversations, "
            "so it cannot be learned and counts as an error; add examples, or merge it with "
            "another act"
        )
    return splits
