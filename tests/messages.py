"""Invented messages in each recogniser's shape."""


def _timed(text, start, voices=None):
    words = text.split()
    voices = voices or [None] * len(words)
    return [
        (w, start + n * 0.25, start + (n + 1) * 0.25, v)
        for n, (w, v) in enumerate(zip(words, voices, strict=True))
    ]


def deepgram(text, start=0.0, final=True, speech_final=True, voices=None, channel=0, request="r1"):
    words = [
        {"word": w.lower().strip(".?,"), "punctuated_word": w, "start": s, "end": e, "speaker": v}
        for w, s, e, v in _timed(text, start, voices)
    ]
    return {
        "type": "Results",
        "channel_index": [channel, 2],
        "start": start,
        "duration": 0.25 * len(words),
        "is_final": final,
        "speech_final": final and speech_final,
        "channel": {"alternatives": [{"transcript": text, "words": words}]},
        "metadata": {"request_id": request},
    }


def flux(text, start=0.0, final=True):
    event = "EndOfTurn" if final else "EagerEndOfTurn"
    window = {"audio_window_start": start, "audio_window_end": start + 1}
    return {
        "type": "TurnInfo",
        "event": event,
        "request_id": "r1",
        "turn_index": 0,
        "transcript": text,
        **window,
    }


def aws(text, start=0.0, final=True, voices=None):
    items = [
        {
            "Type": "pronunciation",
            "Content": w,
            "StartTime": s,
            "EndTime": e,
            "Speaker": v and str(v),
        }
        for w, s, e, v in _timed(text, start, voices)
    ]
    result = {
        "ResultId": f"r-{start}",
        "IsPartial": not final,
        "StartTime": start,
        "EndTime": start + 1,
    }
    return {
        "Transcript": {
            "Results": [result | {"Alternatives": [{"Transcript": text, "Items": items}]}]
        }
    }


def google(text, start=0.0, final=True, voices=None):
    words = [
        {"word": w, "startTime": f"{s}s", "endTime": f"{e}s", "speakerLabel": str(v or "")}
        for w, s, e, v in _timed(text, start, voices)
    ]
    result = {
        "alternatives": [{"transcript": f" {text}", "words": words}],
        "resultEndTime": f"{start + 1}s",
    }
    return {"results": [result | ({"isFinal": True} if final else {"stability": 0.5})]}


def assemblyai(text, start=0.0, final=True, voices=None, formatted=False):
    words = [
        {"text": w, "start": int(s * 1000), "end": int(e * 1000), "speaker": v and str(v)}
        for w, s, e, v in _timed(text, start, voices)
    ]
    return {
        "type": "Turn",
        "turn_order": 0,
        "end_of_turn": final,
        "turn_is_formatted": formatted,
        "transcript": text,
        "words": words,
    }


def azure(text, start=0.0, final=True):
    times = {"Id": f"id-{start}", "Offset": int(start * 1e7), "Duration": 10_000_000}
    return times | (
        {"RecognitionStatus": "Success", "DisplayText": text} if final else {"Text": text}
    )


def vosk(text, start=0.0, final=True):
    words = [{"word": w, "start": s, "end": e, "conf": 1} for w, s, e, _ in _timed(text, start)]
    return {"text": text, "result": words} if final else {"partial": text}


def watson(text, start=0.0, final=True):
    best = {"transcript": f"{text} ", "timestamps": [word[:3] for word in _timed(text, start)]}
    return {"result_index": 0, "results": [{"final": final, "alternatives": [best]}]}


def whisper(text, start=0.0, final=True, voices=None):
    words = [
        {"word": f" {w}", "start": s, "end": e, "speaker": v}
        for w, s, e, v in _timed(text, start, voices)
    ]
    return {
        "text": f" {text}",
        "segments": [
            {"id": 0, "start": start, "end": start + 1, "text": f" {text}", "words": words}
        ],
    }


BUILDERS = {
    build.__name__: build
    for build in (deepgram, aws, google, assemblyai, azure, vosk, watson, whisper)
}
