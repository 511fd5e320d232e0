name: stream-tagger

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports:
      - "127.0.0.1:9092:9092"
    volumes:
      - kafka-data:/var/lib/kafka/data
    environment:
      # Once any setting is given, the image uses none of its own defaults.
      CLUSTER_ID: c3RyZWFtLXRhZ2dlci1sYw
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_NUM_PARTITIONS: 8
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: ["CMD", "/opt/kafka/bin/kafka-topics.sh", "--bootstrap-server", "kafka:19092", "--list"]
      start_period: 60s
      interval: 15s
      timeout: 15s

  tagger:
    build: .
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    # Twice what 100,000 live conversations need.
    mem_limit: 1g
    # A worker takes up to 15 s to checkpoint and leave its group.
    stop_grace_period: 20s
    volumes:
      # Your own bundles: STREAM_TAGGER_MODEL=/models/NAME serves ./models/NAME.
      - ./models:/models:ro
    depends_on:
      kafka:
        condition: service_healthy
    ports:
      # Each worker gets a free port, so that --scale works: `docker compose port tagger 6066`.
      - "127.0.0.1::6066"
    environment:
      STREAM_TAGGER_BROKER: kafka:19092
      STREAM_TAGGER_GROUPS: ${STREAM_TAGGER_GROUPS:-all}
      STREAM_TAGGER_MODEL: ${STREAM_TAGGER_MODEL:-calls}
      STREAM_TAGGER_FORMAT: ${STREAM_TAGGER_FORMAT:-json}
      STREAM_TAGGER_PARTITIONER: ${STREAM_TAGGER_PARTITIONER:-murmur2}
      STREAM_TAGGER_TRUST_KEYS: ${STREAM_TAGGER_TRUST_KEYS:-false}
    healthcheck:
      # Podman would split an argument that has a space in it.
      test: ["CMD", "python", "-c", "__import__('urllib.request').request.urlopen('http://127.0.0.1:6066/readyz')"]
      start_period: 60s
      interval: 5s
      timeout: 5s

  web:
    build: .
    # Only this machine can reach the published port, so the gateway needs no token.
    command: ["web", "--host", "0.0.0.0", "--no-auth"]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    mem_limit: 512m
    depends_on:
      tagger:
        condition: service_healthy
    ports:
      - "127.0.0.1:8080:8080"
    environment:
      STREAM_TAGGER_BROKER: kafka:19092
    healthcheck:
      test: ["CMD", "python", "-c", "__import__('urllib.request').request.urlopen('http://127.0.0.1:8080/healthz')"]
      start_period: 60s
      interval: 5s
      timeout: 5s

volumes:
  kafka-data:
