"""Invented messages in each recogniser's shape."""

import json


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


def openai(text, start=0.0, final=True):
    kind, words = ("completed", "transcript") if final else ("delta", "delta")
    return {
        "type": f"conversation.item.input_audio_transcription.{kind}",
        "event_id": "e",
        "item_id": f"item-{start}",
        "content_index": 0,
        words: text,
    }


def speechmatics(text, start=0.0, final=True, voices=None):
    items = []
    for word, begins, ends, voice in _timed(text, start, voices):
        for kind, content in (("word", word.rstrip(".,?")), ("punctuation", word[-1])):
            if kind == "word" or content in ".,?":
                best = {"content": content, "confidence": 1.0, "speaker": str(voice or "UU")}
                items.append(
                    {"type": kind, "start_time": begins, "end_time": ends, "alternatives": [best]}
                )
    end = start + 0.25 * len(text.split())
    return {
        "message": "AddTranscript" if final else "AddPartialTranscript",
        "format": "2.1",
        "metadata": {"transcript": f"{text} ", "start_time": start, "end_time": end},
        "results": items,
    }


def elevenlabs(text, start=0.0, final=True):
    return {"message_type": "committed_transcript" if final else "partial_transcript", "text": text}


def soniox(text, start=0.0, final=True, voices=None, ends=True):
    tokens = [
        {
            "text": part,
            "start_ms": int(begins * 1000),
            "end_ms": int(end * 1000),
            "is_final": final,
            "speaker": voice and str(voice),
        }
        for word, begins, end, voice in _timed(text, start, voices)
        for part in (f" {word[:2]}", word[2:])
        if part
    ]
    closing = [{"text": "<end>", "is_final": True}] if final and ends else []
    return {"tokens": tokens + closing, "final_audio_proc_ms": 0, "total_audio_proc_ms": 0}


def twilio(text, start=0.0, final=True):
    return {
        "TranscriptionEvent": "transcription-content",
        "TranscriptionSid": "GT1",
        "SequenceId": str(int(start)),
        "Track": "inbound_track",
        "Final": str(final).lower(),
        "TranscriptionData": json.dumps({"transcript": text, "confidence": 0.9}),
    }


BUILDERS = {
    build.__name__: build
    for build in (
        *(deepgram, aws, google, assemblyai, azure, vosk, watson, whisper),
        *(openai, speechmatics, elevenlabs, soniox, twilio),
    )
}
