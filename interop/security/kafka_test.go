package security

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/sluice/sluice/interop/peers"
)

func TestFranzGo(t *testing.T) {
	for i, login := range []func(password string) sasl.Mechanism{
		func(p string) sasl.Mechanism { return plain.Auth{User: user, Pass: p}.AsMechanism() },
		func(p string) sasl.Mechanism { return scram.Auth{User: user, Pass: p}.AsSha256Mechanism() },
		func(p string) sasl.Mechanism { return scram.Auth{User: user, Pass: p}.AsSha512Mechanism() },
	} {
		t.Run(mechanisms[i], func(t *testing.T) {
			b := start(t)
			connect := func(password string, options ...kgo.Opt) *kgo.Client {
				c, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.kafka), kgo.DialTLSConfig(b.tls), kgo.SASL(login(password)), kgo.AllowAutoTopicCreation())...)
				check(t, err)
				t.Cleanup(c.Close)
				return c
			}
			expect := func(err, want error) {
				if t.Helper(); !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			}
			expect(connect("wrong").Ping(b.ctx), kerr.SaslAuthenticationFailed)
			producer := connect(password)
			check(t, producer.ProduceSync(b.ctx, &kgo.Record{Topic: "orders", Value: []byte("a")}).FirstErr())
			expect(producer.ProduceSync(b.ctx, &kgo.Record{Topic: "payroll"}).FirstErr(), kerr.TopicAuthorizationFailed)
			if fetches := connect(password, kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("orders-billing")).PollFetches(b.ctx); fetches.NumRecords() != 1 {
				t.Errorf("%d records, and %v", fetches.NumRecords(), fetches.Err())
			}
			expect(connect(password, kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("other")).PollFetches(b.ctx).Err(), kerr.GroupAuthorizationFailed)
		})
	}
}

// Debian 12's kcat has a librdkafka from before its SCRAM nonce was put right.
func TestKcat(t *testing.T) {
	command, err := peers.Kcat(t.Context())
	check(t, err)
	b, input := start(t), filepath.Join(t.TempDir(), "message")
	for _, mechanism := range mechanisms {
		kcat := func(password string, args ...string) (string, error) {
			return peers.Run(b.ctx, "", "env", slices.Concat(command, []string{
				"-b", b.kafka, "-X", "security.protocol=sasl_ssl", "-X", "ssl.ca.location=" + b.certFile, "-X", "ssl.endpoint.identification.algorithm=none",
				"-X", "sasl.mechanism=" + mechanism, "-X", "sasl.username=" + user, "-X", "sasl.password=" + password,
			}, args)...)
		}
		check(t, os.WriteFile(input, []byte(mechanism), 0o600))
		_, err := kcat(password, "-P", "-t", "orders", input)
		check(t, err)
		if got, err := kcat(password, "-C", "-t", "orders", "-o", "-1", "-c", "1"); strings.TrimSpace(got) != mechanism {
			t.Errorf("%s: read %q and %v", mechanism, got, err)
		}
		_, err = kcat(password, "-C", "-t", "payroll", "-e")
		expectError(t, err, "Topic authorization failed")
	}
}

func TestJavaClient(t *testing.T) {
	_, err := peers.KafkaClasspath(t.Context()) // which may take long to install
	check(t, err)
	b := start(t)
	// In a file, the password does not depend on the locale.
	passwordFile := filepath.Join(t.TempDir(), "password")
	check(t, os.WriteFile(passwordFile, []byte(password), 0o600))
	got, err := peers.RunKafkaJava(b.ctx, "testdata/Login.java", append([]string{b.kafka, b.certFile, user, passwordFile}, mechanisms...)...)
	check(t, err)
	for _, mechanism := range mechanisms {
		if want := fmt.Sprint(mechanism, " TopicAuthorizationException SaslAuthenticationException"); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
