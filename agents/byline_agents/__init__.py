"""byline on Kafka: the worker, its tools and the command line."""
