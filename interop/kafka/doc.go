// Package kafka tests Sluice with real Kafka clients and tools, and compares its
// replies with Kafka's. With -real the tests run against Kafka, to check themselves.
package kafka
