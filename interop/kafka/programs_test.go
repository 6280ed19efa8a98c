package kafka

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/interop/peers"
)

const (
	confluentKafkaPackage = "confluent-kafka==2.16.2"
	kafkaJSPackage        = "kafkajs@2.2.4"
)

func java(t *testing.T) client {
	args, err := peers.KafkaJava(t.Context(), "testdata/Client.java")
	check(t, err)
	return program(t, codecs, "java", args...)
}

func confluentKafka(t *testing.T) client {
	dir, err := peers.InstallByScript(t.Context(), "confluent-kafka", confluentKafkaPackage, `python3 -m venv . && bin/pip install "$0"`)
	check(t, err)
	return program(t, codecs, filepath.Join(dir, "bin", "python"), "testdata/client.py")
}

func kafkaJS(t *testing.T) client {
	dir, err := peers.InstallByScript(t.Context(), "kafkajs", kafkaJSPackage, `npm install --prefix . --no-audit --no-fund --ignore-scripts "$0"`)
	check(t, err)
	return program(t, codecs[:2], "env", "NODE_PATH="+filepath.Join(dir, "node_modules"), "node", "testdata/client.cjs")
}

// program is a client that takes "produce ADDR TOPIC FILE...", where each file
// is named after a codec, or "consume ADDR TOPIC".
func program(t *testing.T, codecs []string, path string, args ...string) client {
	dir := t.TempDir()
	return client{
		codecs: codecs,
		produce: func(ctx context.Context, addr, topic string, byCodec map[string][]*kgo.Record) error {
			args := slices.Concat(args, []string{"produce", addr, topic})
			for codec, records := range byCodec {
				args = append(args, writeFile(t, dir, codec, strings.Join(lines(records), "\n")))
			}
			_, err := peers.Run(ctx, "", path, args...)
			return err
		},
		consume: func(ctx context.Context, addr, topic string, saw func(string)) error {
			return peers.Watch(ctx, saw, path, slices.Concat(args, []string{"consume", addr, topic})...)
		},
	}
}

func kcat(t *testing.T) client {
	command, err := peers.Kcat(t.Context())
	check(t, err)
	dir := t.TempDir()
	return client{
		codecs: codecs, ownClock: true,
		produce: func(ctx context.Context, addr, topic string, byCodec map[string][]*kgo.Record) error {
			for codec, records := range byCodec {
				var input strings.Builder
				for _, r := range records {
					fmt.Fprintf(&input, "%s:%s\n", r.Key, r.Value)
				}
				args := slices.Concat(command, []string{"-P", "-b", addr, "-t", topic, "-X", "compression.codec=" + codec, "-Z", "-K:"})
				for _, h := range records[0].Headers {
					args = append(args, "-H", h.Key+"="+string(h.Value))
				}
				if _, err := peers.Run(ctx, "", "env", append(args, "-l", writeFile(t, dir, codec, input.String()))...); err != nil {
					return err
				}
			}
			return nil
		},
		consume: func(ctx context.Context, addr, topic string, saw func(string)) error {
			return peers.Watch(ctx, saw, "env", slices.Concat(command, []string{
				"-b", addr, "-X", "auto.offset.reset=earliest", "-u", "-Z", "-f", `%k %s %T %h\n`, "-G", topic, topic})...)
		},
	}
}

func writeFile(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
