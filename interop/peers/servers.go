package peers

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"time"
)

// The versions installed from conda-forge.
const (
	RedisVersion  = "8.8.0"
	ValkeyVersion = "9.1.0"
)

// Starter starts a server that keeps its data in dir, with extra command-line
// arguments. StartRedis, StartValkey, StartKafka, StartRabbitMQ and StartSluice
// are Starters.
type Starter func(ctx context.Context, dir string, args ...string) (*Process, error)

// RedisPrograms installs Redis and returns the directory that holds
// redis-server, redis-cli and redis-benchmark.
func RedisPrograms(ctx context.Context) (string, error) {
	return Conda(ctx, "redis-server", RedisVersion)
}

// StartRedis starts Redis with its default settings, changed by args such as
// "--appendonly", "yes". The directory must exist.
func StartRedis(ctx context.Context, dir string, args ...string) (*Process, error) {
	bin, err := RedisPrograms(ctx)
	if err != nil {
		return nil, err
	}
	return Start(ctx, redisLike(filepath.Join(bin, "redis-server"), dir, args))
}

// StartValkey is StartRedis for Valkey.
func StartValkey(ctx context.Context, dir string, args ...string) (*Process, error) {
	bin, err := Conda(ctx, "valkey-server", ValkeyVersion)
	if err != nil {
		return nil, err
	}
	return Start(ctx, redisLike(filepath.Join(bin, "valkey-server"), dir, args))
}

// StartSluice builds Sluice and starts it with its default settings, changed
// by args. An empty dir passes no --data, to go with "--in-memory".
// Addr speaks RESP, KafkaAddr Kafka's protocol, AMQPAddr AMQP and HTTPAddr HTTP.
func StartSluice(ctx context.Context, dir string, args ...string) (*Process, error) {
	binary, err := BuildSluice(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(4)
	if err != nil {
		return nil, err
	}
	p := &Process{port: ports[0], kafkaAddr: net.JoinHostPort(Host, ports[1]), amqpAddr: net.JoinHostPort(Host, ports[2])}
	p.httpAddr = net.JoinHostPort(Host, ports[3])
	p.program = Program{Path: binary, Ready: Ping, Args: func(port string) []string {
		serve := []string{"serve", "--resp", net.JoinHostPort(Host, port), "--kafka", p.kafkaAddr, "--amqp", p.amqpAddr, "--http", p.httpAddr}
		if dir != "" {
			serve = append(serve, "--data", dir)
		}
		return append(serve, args...)
	}}
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// HTTPAddr returns the host:port of Sluice's API and console.
func (p *Process) HTTPAddr() string { return p.httpAddr }

func redisLike(path, dir string, args []string) Program {
	return Program{Path: path, Ready: Ping, Args: func(port string) []string {
		return append([]string{"--bind", Host, "--port", port, "--dir", dir}, args...)
	}}
}

// Ping returns nil if the server at addr answers PING with PONG, which Redis
// does not do while it loads its data.
func Ping(addr string) error {
	return probe(addr, []byte("*1\r\n$4\r\nPING\r\n"), func(from io.Reader) error {
		reply, err := bufio.NewReader(from).ReadString('\n')
		if err == nil && reply != "+PONG\r\n" {
			return fmt.Errorf("PING got %q", reply)
		}
		return err
	})
}

// probe sends one request on a new connection, and has check read the reply.
func probe(addr string, request []byte, check func(io.Reader) error) error {
	const timeout = 5 * time.Second
	conn, err := net.DialTimeout("tcp", addr, timeout)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	if _, err := conn.Write(request); err != nil {
		return err
	}
	return check(conn)
}
