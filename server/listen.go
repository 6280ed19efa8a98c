package server

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/sluice/sluice"
)

// ErrInsecure refuses an address that other machines can reach.
var ErrInsecure = errors.New("other machines could connect, and there is no authentication; pass --insecure to allow that")

// listen returns no listener for an address that is off.
func listen(flag, address string, insecure bool) (net.Listener, error) {
	if address == Off {
		return nil, nil
	}
	if strings.Trim(address, "0123456789") == "" {
		address = net.JoinHostPort("127.0.0.1", address)
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: --%s %q: %w; it takes host:port, a port, or off", sluice.ErrOption, flag, address, err)
	}
	if !insecure && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%w: --%s %q: %w", sluice.ErrOption, flag, address, ErrInsecure)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --%s", err, flag)
	}
	return listener, nil
}
