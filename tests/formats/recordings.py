"""One invented exchange, "Is it blue?" and "No.", in each shape of a whole recording."""

TURNS = [("Is it blue?", 0, 1), ("No.", 1, 2)]
"""Text, start in seconds and speaker."""
WORDS = [
    (word, start + n / 5, start + n / 5 + 0.1, voice)
    for text, start, voice in TURNS
    for n, word in enumerate(text.split())
]
WHOLE = "Is it blue? No."


def _google_result(voices, tagged=False, **fields):
    words = [
        {"word": word, "startTime": f"{start:.1f}s", "endTime": f"{end:.1f}s"}
        | ({"speakerTag": voice} if tagged else {})
        for word, start, end, voice in WORDS
        if voice in voices
    ]
    text = " ".join(word["word"] for word in words)
    return {"alternatives": [{"transcript": text, "confidence": 0.9, "words": words}], **fields}


def _aws_items(voices=(1, 2), key=None):
    items = []
    for word, start, end, voice in WORDS:
        if voice in voices:
            times = {"start_time": f"{start:.1f}", "end_time": f"{end:.1f}"}
            label = {key: f"x_{voice}"} if key else {}
            content = [{"content": word.strip("?.")}]
            items.append({"type": "pronunciation", "alternatives": content, **times, **label})
            if word[-1] in "?.":
                items.append({"type": "punctuation", "alternatives": [{"content": word[-1]}]})
    return items


def _scribe(voices=(1, 2), **fields):
    words = [
        {"text": text, "type": kind, "start": start, "end": end}
        | ({} if fields else {"speaker_id": f"speaker_{voice}"})
        for word, start, end, voice in WORDS
        for text, kind in ((word, "word"), (" ", "spacing"), ("(cough)", "audio_event"))
        if voice in voices
    ]
    return {
        "language_code": "eng",
        "language_probability": 1,
        "text": WHOLE,
        "words": words,
    } | fields


_GOOGLE_CHANNELS = [_google_result([voice], channelTag=voice) for voice in (2, 1)]
_GOOGLE_FILES = {
    "results": {"gs://b/a.wav": {"inlineResult": {"transcript": {"results": _GOOGLE_CHANNELS}}}}
}
_AWS_SPEAKERS = [
    {"speaker_label": f"spk_{voice}", "items": [{"start_time": f"{start:.1f}"}]}
    for _, start, _, voice in WORDS
]
_WATSON = {
    "result_index": 0,
    "results": [
        {
            "final": True,
            "alternatives": [{"transcript": WHOLE, "timestamps": [w[:3] for w in WORDS]}],
        }
    ],
    "speaker_labels": [{"from": start, "speaker": voice} for _, start, _, voice in WORDS],
}

RECORDINGS = {
    "deepgram utterances": {
        "results": {
            "channels": [],
            "utterances": [
                {"transcript": text, "start": start, "speaker": voice, "channel": 0, "words": None}
                for text, start, voice in TURNS
            ],
        }
    },
    "aws speakers on items": {"results": {"items": _aws_items(key="speaker_label")}},
    "aws speakers in a list": {
        "results": {"items": _aws_items(), "speaker_labels": {"segments": _AWS_SPEAKERS}}
    },
    "aws channels": {
        "results": {
            "transcripts": [{"transcript": WHOLE}],
            "channel_labels": {
                "channels": [{"channel_label": f"ch_{v}", "items": _aws_items([v])} for v in (2, 1)]
            },
        }
    },
    "aws post-call": {
        "Transcript": [
            {"Content": text, "BeginOffsetMillis": start * 1000, "ParticipantId": f"P{voice}"}
            for text, start, voice in TURNS
        ]
    },
    "google channels": {"results": _GOOGLE_CHANNELS},
    "google restated": {
        "results": [_google_result([1]), _google_result([2]), _google_result([1, 2], tagged=True)]
    },
    "google speakers": {"results": [_google_result([voice], tagged=True) for voice in (1, 2)]},
    "google operation": {"name": "1", "done": True, "response": {"results": _GOOGLE_CHANNELS}},
    "google files": _GOOGLE_FILES,
    "google operation of files": {"done": True, "response": _GOOGLE_FILES},
    "assemblyai words": {
        "status": "completed",
        "audio_url": "u",
        "text": WHOLE,
        "words": [
            {"text": word, "start": start * 1000, "end": end * 1000, "channel": str(voice)}
            for word, start, end, voice in WORDS
        ],
    },
    "azure batch": {
        "recognizedPhrases": [
            {"speaker": voice, "offsetInTicks": start * 1e7, "nBest": [{"display": text}]}
            for text, start, voice in TURNS
        ]
    },
    "azure fast": {
        "combinedPhrases": [{"text": WHOLE}],
        "phrases": [
            {"channel": voice - 1, "offsetMilliseconds": start * 1000, "text": text}
            for text, start, voice in TURNS
        ],
    },
    "watson batch": _WATSON,
    "watson job": {"id": "1", "created": "2026", "status": "completed", "results": [_WATSON]},
    "whisper diarised by OpenAI": {
        "text": WHOLE,
        "segments": [
            {"type": "transcript.text.segment", "text": text, "start": start, "speaker": str(voice)}
            for text, start, voice in TURNS
        ],
    },
    "whisper cpp": {
        "result": {"language": "en"},
        "transcription": [
            {
                "text": f" {text}",
                "offsets": {"from": start * 1000, "to": 1900},
                "speaker": str(voice),
            }
            for text, start, voice in TURNS
        ],
    },
    "whisper pipeline": {
        "text": WHOLE,
        "chunks": [
            {"text": text, "timestamp": [start, None], "speaker": voice}
            for text, start, voice in TURNS
        ],
    },
    "speechmatics": {
        "format": "2.9",
        "job": {"id": "1"},
        "results": [
            {
                "type": "word",
                "start_time": start,
                "end_time": end,
                "alternatives": [{"content": word, "speaker": f"S{voice}"}],
            }
            for word, start, end, voice in WORDS
        ],
    },
    "elevenlabs": _scribe(),
    "elevenlabs channels": {"transcripts": [_scribe([v], channel_index=v - 1) for v in (2, 1)]},
    "elevenlabs webhook": {
        "type": "speech_to_text_transcription",
        "data": {"transcription": _scribe()},
    },
    "soniox": {
        "id": "1",
        "text": WHOLE,
        "tokens": [
            {"text": part, "start_ms": start * 1000, "end_ms": end * 1000, "speaker": str(voice)}
            for word, start, end, voice in WORDS
            for part in (f" {word[0]}", word[1:])
        ],
    },
}

_CAUSE = {"message": "bad audio"}
FAILURES = {
    "deepgram": {"err_code": "Bad Request", "err_msg": "bad audio"},
    "aws": {"TranscriptionJob": {"TranscriptionJobStatus": "FAILED", "FailureReason": "bad audio"}},
    "google operation": {"name": "1", "done": True, "error": _CAUSE},
    "google file": {"results": {"gs://b/a.wav": {"error": _CAUSE}}},
    "assemblyai": {"status": "error", "error": "bad audio", "audio_url": "u", "text": None},
    "openai": {"type": "conversation.item.input_audio_transcription.failed", "error": _CAUSE},
    "speechmatics": {"job": {"status": "rejected", "errors": [_CAUSE]}},
    "soniox": {"status": "error", "filename": "a.wav", "error_message": "bad audio"},
    "twilio": {"TranscriptionEvent": "transcription-error", "TranscriptionError": "bad audio"},
}
