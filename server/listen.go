package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/web"
)

// ErrInsecure refuses an address that other machines can reach.
var ErrInsecure = errors.New("other machines could connect, and there are no users; add one with sluice user add, or pass --insecure")

// The protocols, as connections and other nodes name them.
const redisProtocol, kafkaProtocol, amqpProtocol, httpProtocol = "redis", "kafka", "amqp", web.Protocol

// listeners is by protocol, and has none for one that is off.
type listeners map[string]net.Listener

// listenAll opens every listener, or none.
func listenAll(o *Options, mayExpose bool) (listeners, error) {
	if o.RESP == "" && o.Kafka == "" && o.AMQP == "" && o.HTTP == "" {
		o.RESP, o.Kafka, o.AMQP, o.HTTP = DefaultRESP, DefaultKafka, DefaultAMQP, DefaultHTTP
	}
	secure, err := tlsConfig(o.TLSCert, o.TLSKey, o.Logger)
	if err != nil {
		return nil, err
	}
	all := make(listeners)
	for _, p := range []struct{ protocol, flag, address string }{
		{redisProtocol, "resp", o.RESP}, {kafkaProtocol, "kafka", o.Kafka}, {amqpProtocol, "amqp", o.AMQP}, {httpProtocol, "http", o.HTTP},
	} {
		if p.address == Off || p.address == "" {
			continue
		}
		listener, err := listen(p.flag, p.address, mayExpose, ErrInsecure)
		if err != nil {
			all.close()
			return nil, err
		}
		if all[p.protocol] = listener; secure != nil {
			all[p.protocol] = tls.NewListener(listener, secure)
		} else if !isLocal(listener) {
			o.Logger.Warn("passwords and messages cross the network in the clear; set --tls-cert and --tls-key", "listener", p.flag)
		}
	}
	return all, nil
}

func (all listeners) close() {
	for _, l := range all {
		_ = l.Close()
	}
}

func (all listeners) address(protocol string) string {
	if l := all[protocol]; l != nil {
		return l.Addr().String()
	}
	return ""
}

func isLocal(l net.Listener) bool { return l.Addr().(*net.TCPAddr).IP.IsLoopback() }

// listen gives the reason exposed for an address off loopback, unless mayExpose.
func listen(flag, address string, mayExpose bool, exposed error) (net.Listener, error) {
	if strings.Trim(address, "0123456789") == "" {
		address = net.JoinHostPort("127.0.0.1", address)
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: --%s %q: %w; it takes host:port, a port, or off", sluice.ErrOption, flag, address, err)
	}
	if !mayExpose && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%w: --%s %q: %w", sluice.ErrOption, flag, address, exposed)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --%s", err, flag)
	}
	return listener, nil
}

func parseAdvertised(address string) (host string, port int32, err error) {
	if address == "" {
		return "", 0, nil
	}
	host, portText, err := net.SplitHostPort(address)
	number, wrongPort := strconv.ParseUint(portText, 10, 16)
	if err != nil || wrongPort != nil || host == "" || number == 0 {
		return "", 0, fmt.Errorf("%w: --kafka-advertise takes host:port, not %q", sluice.ErrOption, address)
	}
	return host, int32(number), nil
}
