package peers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
)

// FreePort returns a port on Host that nothing listens on. It lies below the
// ephemeral range, so no outgoing connection takes it during a restart.
func FreePort() (string, error) {
	const lowest, count, tries = 20000, 12000, 100
	var err error
	for range tries {
		port := strconv.Itoa(lowest + rand.IntN(count))
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(Host, port)); err == nil {
			return port, listener.Close()
		}
	}
	return "", fmt.Errorf("no free port in %d tries: %w", tries, err)
}

// FreePorts returns that many free ports, all different.
func FreePorts(count int) (ports []string, err error) {
	for len(ports) < count {
		port, err := FreePort()
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports, nil
}
