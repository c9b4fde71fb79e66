# One Kafka node, a trainer and any number of workers, on one machine. See docs/deployment.md.
name: byline

x-environment: &environment
  BYLINE_BROKER: kafka:19092
  # Each worker then advertises its container's host name, which the others can resolve.
  BYLINE_HOST: 0.0.0.0
  BYLINE_PORT: "8080"

x-byline: &byline
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  depends_on:
    kafka:
      condition: service_healthy
  ports:
    # Docker picks a free port for each container.
    - 127.0.0.1::8080
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Not /readyz: a worker is unready until its first model, which `up --wait` must not wait for.
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        from http.client import HTTPConnection
        service = HTTPConnection("127.0.0.1:8080")
        service.request("GET", "/healthz")
        raise SystemExit(service.getresponse().status != 200)
    interval: 10s
    timeout: 5s
    start_period: 3m
  # Either command takes up to 20 seconds to stop.
  stop_grace_period: 30s

services:
  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # A client is sent on to the advertised address, so containers and the host each need one.
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # By default, groups and transactions wait for three brokers.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports:
      - 127.0.0.1:${KAFKA_PORT:-9092}:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s
    stop_grace_period: 30s

  worker:
    <<: *byline
    command: [worker]
    environment:
      <<: *environment
      BYLINE_STATE_DIR: /var/lib/byline/state
      # Passed on from your shell. Without it, lookups are refused.
      BYLINE_TOKEN:
    volumes:
      # With no name, each worker gets a volume of its own.
      - type: volume
        target: /var/lib/byline
    mem_limit: 1g

  trainer:
    <<: *byline
    command: [trainer]
    environment:
      <<: *environment
      # Passed on from your shell. The first model needs it if the labels have several columns.
      BYLINE_ATTRIBUTE:
    mem_limit: 3g

volumes:
  kafka:
