package servers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/bench/internal/jetstream"
	"github.com/sluice/sluice/bench/internal/wire"
	"github.com/sluice/sluice/interop/peers"
)

// nats starts the nats-server that go.mod names as a tool, with one more JetStream setting.
func nats(setting string) peers.Starter {
	return func(ctx context.Context, dir string, args ...string) (*peers.Process, error) {
		binary, err := tool(ctx, "nats-server")
		if err != nil {
			return nil, err
		}
		config := filepath.Join(dir, "nats.conf")
		if err := os.WriteFile(config, fmt.Appendf(nil, "jetstream {\nstore_dir: %q\n%s\n}\n", dir, setting), 0o600); err != nil {
			return nil, err
		}
		return peers.Start(ctx, peers.Program{
			Path:  binary,
			Ready: pingNATS,
			Args: func(port string) []string {
				return append([]string{"--config", config, "--addr", peers.Host, "--port", port}, args...)
			},
		})
	}
}

func pingNATS(addr string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, err := jetstream.Dial(ctx, addr, "ready", wire.IdleBuffer)
	return err
}
