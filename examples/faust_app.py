"""The tagger inside a Faust app of your own, whose agent counts each call's questions.

With a broker on localhost:9092, or wherever BROKER_URL says:

    python examples/faust_app.py worker
    stream-tagger publish examples/call.jsonl
"""

import faust

from stream_tagger import Label
from stream_tagger.service import attach

app = faust.App(
    "question-counter",
    broker="kafka://localhost:9092",
    # How long the calls of a worker that dies have to wait. Faust's default is a minute.
    broker_session_timeout=8,
    broker_commit_interval=1,
    topic_partitions=8,
    web_bind="127.0.0.1",
    worker_redirect_stdouts=False,
)
labels = attach(app)
questions = app.Table("questions", default=list)


@app.agent(labels)
async def count_questions(stream: faust.StreamT[Label]) -> None:
    async for label in stream:
        # After a crash a label can come twice, with the same id.
        if label.group == "question" and label.id not in questions[label.conversation_id]:
            questions[label.conversation_id] += [label.id]
            count = len(questions[label.conversation_id])
            print(f"{label.conversation_id!r} has asked {count} so far", flush=True)


if __name__ == "__main__":
    app.main()
