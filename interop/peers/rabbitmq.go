package peers

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// RabbitMQVersion is the version installed from conda-forge.
const RabbitMQVersion = "4.2.5"

// StartRabbitMQ is a Starter for RabbitMQ with its default settings and no
// plugins; guest may log in with the password guest. An argument is a line of
// rabbitmq.conf, such as "max_message_size = 1024", or, if it starts with a
// dash or a plus, options for the Erlang VM, such as "+S 1". Pid is the VM's.
func StartRabbitMQ(ctx context.Context, dir string, args ...string) (*Process, error) {
	bin, err := Conda(ctx, "rabbitmq-server", RabbitMQVersion)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(3)
	if err != nil {
		return nil, err
	}
	node := rabbitNode{bin: bin, name: "rabbit@localhost", port: ports[0], distribution: ports[1], epmd: ports[2]}
	// A node that is born with a name and a port needs no epmd, which would outlive it as a daemon.
	return node.start(ctx, dir, append([]string{"-erl_epmd_port " + node.distribution}, args...))
}

// A rabbitNode is the programs, the name and the ports of one Erlang VM.
type rabbitNode struct {
	bin, name                string
	port, distribution, epmd string
}

// erlangOnHost is the option that keeps an Erlang VM's own listener on Host.
func erlangOnHost() string {
	return "-kernel inet_dist_use_interface {" + strings.ReplaceAll(Host, ".", ",") + "}"
}

// environment is what the node and its command-line tools have in common.
func (n rabbitNode) environment(dir string) []string {
	return []string{
		"PATH=" + n.bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + dir, // for the Erlang cookie
		"ERL_FLAGS=-start_epmd false",
		"ERL_EPMD_ADDRESS=" + Host,
		"ERL_EPMD_PORT=" + n.epmd,
		"ERL_CRASH_DUMP_SECONDS=0",
		"RABBITMQ_NODENAME=" + n.name,
	}
}

func (n rabbitNode) start(ctx context.Context, dir string, args []string) (*Process, error) {
	p := &Process{port: n.port}
	p.amqpAddr = p.Addr()
	config := []string{"listeners.tcp.1 = " + p.Addr(), "log.console = true", "log.console.level = warning", "log.file = false"}
	vm := []string{"-noinput", "-sname", n.name, erlangOnHost()}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+") {
			vm = append(vm, arg)
		} else {
			config = append(config, arg)
		}
	}
	configFile := filepath.Join(dir, "rabbitmq.conf")
	if err := os.WriteFile(configFile, []byte(strings.Join(config, "\n")+"\n"), 0o644); err != nil {
		return nil, err
	}
	command := append(n.environment(dir),
		// With this the script becomes the VM in place of forking it, so signals reach the broker.
		"RABBITMQ_ALLOW_INPUT=true",
		"RABBITMQ_DIST_PORT="+n.distribution,
		"RABBITMQ_CONFIG_FILE="+configFile,
		"RABBITMQ_ENABLED_PLUGINS_FILE="+filepath.Join(dir, "enabled_plugins"),
		"RABBITMQ_MNESIA_BASE="+filepath.Join(dir, "data"),
		"RABBITMQ_LOG_BASE="+filepath.Join(dir, "log"),
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+strings.Join(vm, " "),
		filepath.Join(n.bin, "rabbitmq-server"),
	)
	p.program = Program{Path: "env", Ready: PingAMQP, Args: func(string) []string { return command }}
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// AMQPAddr returns the host:port at which Sluice or RabbitMQ speaks AMQP, and
// "" for other servers.
func (p *Process) AMQPAddr() string { return p.amqpAddr }

// AMQPURL returns the URL that clients take for AMQPAddr.
func (p *Process) AMQPURL() string { return "amqp://guest:guest@" + p.amqpAddr + "/%2f" }

// PingAMQP returns nil if the server at addr answers the protocol header with
// connection.start, which RabbitMQ does not do until it has recovered its queues.
func PingAMQP(addr string) error {
	return probe(addr, []byte("AMQP\x00\x00\x09\x01"), func(from io.Reader) error {
		// Frame type, channel, size, class and method.
		var reply [11]byte
		if _, err := io.ReadFull(from, reply[:]); err != nil {
			return err
		}
		if [4]byte(reply[7:]) != [4]byte{0, 10, 0, 10} {
			return fmt.Errorf("the protocol header got % x", reply)
		}
		return nil
	})
}
