package amqp

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/interop/peers"
)

const (
	pikaPackage    = "pika==1.5.2"
	amqplibPackage = "amqplib@2.4.6"
	javaPackage    = "com.rabbitmq:amqp-client:5.38.0"

	pipInstall = `python3 -m venv . && bin/pip install "$0"`
)

// Every client takes the same tour, and prints this.
//
//   - work: one worker holds job 1 while another does the rest, then leaves. A ! means redelivered.
//   - fanout, direct, topic: what a queue with that binding key got.
//   - rpc: the correlation ID and the answer, through a queue and through direct reply-to.
//   - confirms: how many are queued once all are confirmed, then an unroutable and a refused message.
const tour = `work: 2 3 4 5 6 1!
fanout one: a b
fanout two: a b
direct error: error error
direct info: info
topic *.eu: order.eu refund.eu
topic order.#: order.eu order.us.west order
rpc: 1 PING
rpc: 2 PONG
confirms: 200 queued, 312 returned, 1 refused
`

// A client takes the tour on the broker at a URL.
type client func(ctx context.Context, url string) (string, error)

func TestClients(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T) client{
		"amqp091-go": goClient, "pika": pika, "amqplib": amqplib, "java": java,
	} {
		t.Run(name, func(t *testing.T) {
			run, url := prepare(t), startBroker(t).AMQPURL()
			got, err := run(bounded(t), url)
			check(t, err)
			if got != tour {
				t.Errorf("got:\n%swant:\n%s", got, tour)
			}
		})
	}
}

func pika(t *testing.T) client {
	return program(filepath.Join(install(t, "pika", pikaPackage, pipInstall), "bin", "python"), "testdata/tour.py")
}

func amqplib(t *testing.T) client {
	dir := install(t, "amqplib", amqplibPackage, `npm install --prefix . --no-audit --no-fund --ignore-scripts "$0"`)
	return program("env", "NODE_PATH="+filepath.Join(dir, "node_modules"), "node", "testdata/tour.cjs")
}

func java(t *testing.T) client {
	dir := install(t, "amqp-client", javaPackage, `echo "$0" | { IFS=: read -r group artifact version
		echo "<project><modelVersion>4.0.0</modelVersion><groupId>sluice</groupId><artifactId>amqp</artifactId>
		<version>0</version><dependencies><dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>
		<version>$version</version></dependency></dependencies></project>" > pom.xml; }
		mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory=.`)
	return program("java", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(dir, "*"), "testdata/Tour.java")
}

func program(path string, args ...string) client {
	return func(ctx context.Context, url string) (string, error) {
		return peers.Run(ctx, "", path, append(args, url)...)
	}
}

func install(t *testing.T, name, pkg, script string) string {
	dir, err := peers.InstallByScript(t.Context(), name, pkg, script)
	check(t, err)
	return dir
}
