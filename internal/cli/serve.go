package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/units"
	"github.com/sluice/sluice/internal/version"
	"github.com/sluice/sluice/server"
)

// shutdownPatience is how long clients get to read their last replies.
const shutdownPatience = 5 * time.Second

type serve struct {
	Config         configFile `default:"" placeholder:"FILE" help:"A TOML file with a key for each flag. Flags and the environment override it."`
	Data           string     `default:"./sluice-data" help:"The data directory."`
	InMemory       bool       `help:"Use no disk, and lose everything on exit."`
	RESP           string     `name:"resp" default:"${resp}" help:"The address for Redis clients: host:port, a port, or off."`
	Kafka          string     `default:"${kafka}" help:"The address for Kafka clients: host:port, a port, or off."`
	KafkaAdvertise string     `placeholder:"HOST:PORT" help:"Where Kafka clients are told to connect, if not where they reached the server."`
	AMQP           string     `name:"amqp" default:"${amqp}" help:"The address for RabbitMQ clients: host:port, a port, or off."`
	HTTP           string     `name:"http" default:"${http}" help:"The address of the API, the console and the metrics: host:port, a port, or off."`
	HTTPHost       []string   `name:"http-host" placeholder:"NAME" help:"Names under which HTTP may be reached on loopback or with --insecure, besides localhost and addresses."`
	TLSCert        string     `name:"tls-cert" placeholder:"FILE" help:"A PEM certificate chain, which puts every listener behind TLS. It is read again when it changes."`
	TLSKey         string     `name:"tls-key" placeholder:"FILE" help:"Its PEM key."`
	Insecure       bool       `help:"Allow an address that other machines can reach while there are no users."`
	MemoryBudget   units.Size `default:"1GiB" help:"The memory for groups, pending deliveries and buffers, and with --in-memory for messages."`
	MaxMessageSize units.Size `placeholder:"16MiB" help:"The largest message."`
	clustering
	logging
}

func (*serve) Help() string {
	return examples("A flag overrides its environment variable, which overrides the file.",
		"sluice serve --data /var/lib/sluice",
		"sluice serve --in-memory --kafka off --amqp off",
		"sluice serve --config /etc/sluice/sluice.toml --log-format json")
}

func (s *serve) Run(ctx context.Context, logger *slog.Logger) (err error) {
	began := time.Now()
	defer collectWithin(int64(s.MemoryBudget))()
	options := server.Options{
		RESP: s.RESP, Kafka: s.Kafka, KafkaAdvertise: s.KafkaAdvertise, AMQP: s.AMQP, HTTP: s.HTTP, HTTPHosts: s.HTTPHost,
		TLSCert: s.TLSCert, TLSKey: s.TLSKey, Insecure: s.Insecure, Logger: logger,
	}
	var running *server.Server
	if s.isClustered() {
		running, err = s.startNode(options)
	} else {
		var broker *sluice.Broker
		if broker, err = s.open(logger); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, broker.Close()) }()
		running, err = server.Start(broker, options)
	}
	if err != nil {
		return err
	}
	storage := slog.String("data", s.Data)
	if s.InMemory {
		storage = slog.Bool("in-memory", true)
	}
	logger.Info("ready", "resp", running.RESPAddr(), "kafka", running.KafkaAddr(), "amqp", running.AMQPAddr(), "http", running.HTTPAddr(), storage, "version", version.String(), "took", time.Since(began).Round(time.Millisecond))
	select {
	case <-ctx.Done():
	case <-running.Done():
	}
	logger.Info("shutting down")
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownPatience)
	defer cancel()
	if err = running.Shutdown(patience); errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, sluice.ErrFailed) {
		logger.Warn("closed clients that had not read their replies")
		return nil
	}
	return err
}

func (s *serve) open(logger *slog.Logger) (*sluice.Broker, error) {
	options := []sluice.Option{sluice.MemoryBudget(int64(s.MemoryBudget)), sluice.MaxMessageSize(int64(s.MaxMessageSize)), sluice.Logger(logger)}
	if s.InMemory {
		return sluice.OpenMemory(options...)
	}
	broker, err := sluice.Open(s.Data, options...)
	if err != nil && !errors.Is(err, sluice.ErrOption) && !errors.Is(err, sluice.ErrDamaged) && !errors.Is(err, engine.ErrClustered) {
		return nil, fmt.Errorf("%w; choose another directory with --data", err)
	}
	return broker, err
}
