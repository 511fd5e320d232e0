"""What is loaded once for a worker, and outlives each Faust app that it starts."""

import logging

from stream_tagger.engine import Engine
from stream_tagger.errors import BadInputError
from stream_tagger.formats import FORMATS, Format, load_format
from stream_tagger.groups import GROUPS
from stream_tagger.kafka.replies import FORMAT_HEADER, reply_topic
from stream_tagger.kafka.topics import TopicPlan
from stream_tagger.service.metrics import Metrics
from stream_tagger.service.settings import Settings

logger = logging.getLogger(__name__)


class Runtime:
    def __init__(self, settings: Settings) -> None:
        settings.client_options()  # refuses bad settings before anything starts
        self.settings, topics = settings, settings.topics
        self.engine = engine = Engine(settings.model, split=not settings.no_split)
        self.format = load_format(settings.format)
        self.group_topics = settings.group_topics(list(dict.fromkeys([*GROUPS, *engine.groups])))
        self.metrics = Metrics(engine)
        self.plan = TopicPlan(
            input=topics.utterances,
            outputs=[topics.labels, topics.interims, topics.dead_letters],
            replies=reply_topic(topics),
            inbox=settings.inbox_topic,
            changelog=settings.state_topic,
            partitions=settings.partitions,
            idle_ms=settings.idle_ms,
        )
        self.plan.outputs.extend(self.group_topics.values())
        if engine.metadata.non_commercial:
            logger.info("the %s model is not for commercial use", engine.metadata.name)

    def format_of(self, headers: dict[str, bytes]) -> Format:
        """Give the format of one record. Raises `BadInputError` if its header names none."""
        if FORMAT_HEADER not in headers:
            return self.format
        if (name := headers[FORMAT_HEADER].decode(errors="replace")) not in FORMATS:
            raise BadInputError(f"the `{FORMAT_HEADER}` header must be one of {', '.join(FORMATS)}")
        return load_format(name)
