"""Reading a user's table as corrections to a model whose acts it uses."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

from stream_tagger import GROUPS, Tagger
from stream_tagger.bundle import Tag, locate, read_metadata
from stream_tagger.groups import HEDGES
from stream_tagger_training.corpora.corpus import NO_ANSWER, Conversation, Corpus, CorpusError, Row

# Everyday words that are also acts or groups of ours, and so prove nothing about a table.
_EVERYDAY = {"no", "maybe", "handoff", "other", "x"}
_ANSWER_OF_GROUP = {"affirm": "yes", "deny": "no", "directive": ""}


def uses_acts_of(table: Corpus, model: str | Path) -> bool:
    """Tell whether the table corrects the model, or has a tag set of its own."""
    tags = read_metadata(locate(model)).tags
    acts, meanings = {tag.act for tag in tags}, _meanings(tags)
    telling = [tag for tag in table.tags if tag.act.casefold() not in _EVERYDAY]
    known = [tag for tag in telling if tag.act.casefold() in meanings or tag.group in meanings]
    return (
        len(table.tags) < 2 or any(t.act in acts for t in telling) or 2 * len(known) >= len(telling)
    )


def as_corrections(table: Corpus, model: str | Path) -> Corpus:
    """Give the table with the model's own tags, followed by any that it lacks.

    A row may name an act by its tag or its name, or only by its group. Raises `CorpusError` for a
    `no` that is probably meant as a refusal.
    """
    tags = read_metadata(locate(model)).tags
    meanings = _meanings(tags)
    if any(tag.act.casefold() == "yes" for tag in table.tags):
        meanings |= {"yes": meanings.get("affirm", ()), "no": meanings.get("deny", ())}
    elif meanings.get("no") == ("no",):
        _check_that_no_is_no_refusal(table, model)
    tags = tags + [tag for tag in table.tags if not meanings.get(tag.act.casefold())]
    groups = {tag.act: tag.group for tag in tags}

    def resolved(row: Row) -> Row:
        act, *also = meanings.get(row.act.casefold()) or (row.act,)
        return row._replace(act=act, also=tuple(also))

    def corrected(call: Conversation) -> Conversation:
        turns = groupby(map(resolved, call.rows), lambda row: (row.speaker, bool(row.act)))
        return Conversation(call.id, [r for _, t in turns for r in _with_answer(list(t), groups)])

    splits = {name: list(map(corrected, calls)) for name, calls in table.splits.items()}
    return replace(table, tags=tags, splits=splits)


def _meanings(tags: list[Tag]) -> dict[str, tuple[str, ...]]:
    """Give the acts that each word of a table may stand for."""
    meanings: dict[str, tuple[str, ...]] = {}
    for tag in tags:
        meanings[tag.name.casefold()] = (tag.act,)
    for group in {tag.group for tag in tags}:
        meanings[group] = tuple(tag.act for tag in tags if tag.group == group)
    return meanings | {tag.act.casefold(): (tag.act,) for tag in tags}


def _check_that_no_is_no_refusal(table: Corpus, model: str | Path) -> None:
    calls = (call for calls in table.splits.values() for call in calls)
    if texts := [row.text for call in calls for row in call.rows if row.act.casefold() == "no"]:
        events = ({"text": text, "conversation_id": n} for n, text in enumerate(texts))
        if 2 * sum(label.group == "deny" for label in Tagger(model).tag_many(events)) > len(texts):
            raise CorpusError(
                'the act `no` means "I don\'t know", but its rows look like refusals: '
                "write `deny` for a refusal, or `Other answer` to mean that act"
            )


def _with_answer(turn: list[Row], groups: dict[str, str]) -> list[Row]:
    """Give a corrected turn the answer that its acts imply, unless the table states one."""
    if not turn[0].act:
        return turn
    implied = [
        "unsure" if row.act in (*HEDGES, "no") else _ANSWER_OF_GROUP.get(groups[row.act], NO_ANSWER)
        for row in turn
    ]
    if any(groups[row.act] not in GROUPS for row in turn):
        implied.append("")
    stated = [row.answer for row in turn if row.answer][-1:]
    answer = next(
        a for a in (*stated, "no", "unsure", "yes", "", NO_ANSWER) if a in stated + implied
    )
    return [row._replace(answer=answer, waits=True) for row in turn]
