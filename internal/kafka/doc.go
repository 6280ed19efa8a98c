// Package kafka serves the engine over the Kafka protocol, as one broker that leads
// every partition. It only translates, and imports no other front end.
//
// Each connection has one goroutine, which handles a request at a time. The reply
// is left in the connection's outbox, which sends it once the journal has committed
// what it shows, so the next request need not wait for the disk. A request is one
// file, named in the table of apis.
package kafka
