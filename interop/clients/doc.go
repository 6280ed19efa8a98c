// Package clients runs one order pipeline through real client libraries, each
// with its default settings.
//
// Every client plays three roles and reports what it saw, a line at a time:
// "produce" adds six orders, "crash" takes four and dies after acknowledging
// one, and "recover" claims the other three and finishes the rest.
//
// Some play three more: "enqueue" fills a list and leaves a job unfinished,
// "drain" finishes all the jobs, and "broadcast" makes a pub/sub round trip.
package clients
