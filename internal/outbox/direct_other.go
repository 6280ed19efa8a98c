//go:build !unix

package outbox

import "net"

// directWriter is not available here, so a goroutine does every write.
type directWriter struct {
	write func([]byte) (int, error)
}

func newDirectWriter(net.Conn) *directWriter { return nil }
