"""Scoring `answer`, `interrupts` and `complete` on a corpus's turns, whole and cut short."""

import random
from itertools import groupby

from sklearn.metrics import f1_score, roc_auc_score

from stream_tagger.decisions import ANSWERS
from stream_tagger.engine import Engine
from stream_tagger.events import Utterance
from stream_tagger.labels import Label
from stream_tagger_training.corpora.corpus import NON_VERBAL, Conversation, Corpus, bare
from stream_tagger_training.decisions import UNKNOWN, CueReader, Decisions, decide
from stream_tagger_training.evaluation.calibration_error import bins_of, calibration_error
from stream_tagger_training.evaluation.conditions import label_call

Figures = dict[str, float]


def score_decisions(engine: Engine, corpus: Corpus, calls: list[Conversation]) -> Figures:
    """Give each figure by its name, leaving out what the model or the corpus cannot tell.

    Each turn is bare text. It comes first as an interim that stops inside an act, then as a final.
    """
    reader, rng = CueReader(corpus.tags), random.Random(0)
    scored: list[tuple[Label, Decisions]] = []
    for call in calls:
        rows = [r for r in call.utterances() if bare(r.text) and r.act != NON_VERBAL]
        events, wanted = [], []
        acts = zip(rows, reader.cues(rows), strict=True)
        for (speaker, _), found in groupby(acts, lambda act: (act[0].speaker, act[0].answer)):
            turn, cues = zip(*((bare(row.text).split(), cue) for row, cue in found), strict=True)
            words = [word for act in turn for word in act]
            if cuts := [(n, said) for n, act in enumerate(turn) for said in range(1, len(act))]:
                last, said = rng.choice(cuts)
                prefix = words[: sum(map(len, turn[:last])) + said]
                events.append(Utterance(" ".join(prefix), speaker=speaker, final=False))
                wanted.append(decide(cues[: last + 1], said))
            events.append(Utterance(" ".join(words), speaker=speaker))
            wanted.append(decide(cues))
        scored += zip(label_call(engine, events, reset_state=False), wanted, strict=True)
    return (
        _answers([(label, d.answer) for label, d in scored if label.final and d.answer != UNKNOWN])
        | _flags("interrupts", [(label.interrupts, d.interrupts) for label, d in scored])
        | _flags("complete", [(label.complete, d.complete) for label, d in scored])
    )


def _answers(scored: list[tuple[Label, int]]) -> Figures:
    wanted = [ANSWERS[answer] for _, answer in scored]
    found = [label.answer.value if label.answer else None for label, _ in scored]
    if not any(wanted) or not any(found):
        return {}
    figures = {
        f"answer {value} F1": f1_score([a == value for a in wanted], [a == value for a in found])
        for value in ANSWERS[1:]
        if value in wanted
    }
    if yeses := [right != "yes" for right, a in zip(wanted, found, strict=True) if a == "yes"]:
        figures["yeses that are wrong"] = sum(yeses) / len(yeses)
    given = [(label.answer, ANSWERS[answer]) for label, answer in scored if label.answer]
    bins = bins_of([a.confidence for a, _ in given], [a.value == right for a, right in given])
    return figures | {"answer calibration error": calibration_error(bins)}


def _flags(name: str, scored: list[tuple[float | None, int]]) -> Figures:
    known = [(p, bool(wanted)) for p, wanted in scored if p is not None and wanted != UNKNOWN]
    chances, wanted = [p for p, _ in known], [flag for _, flag in known]
    if len(set(wanted)) < 2:
        return {}
    return {
        f"{name} accuracy": sum((p > 0.5) == flag for p, flag in known) / len(known),
        f"{name}, area under the curve": roc_auc_score(wanted, chances),
        f"{name} calibration error": calibration_error(bins_of(chances, wanted)),
    }
