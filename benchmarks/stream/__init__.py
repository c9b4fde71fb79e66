"""byline beside Kafka Streams, Quix Streams and Faust, on one Apache Kafka node."""
