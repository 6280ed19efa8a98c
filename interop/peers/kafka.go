package peers

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// KafkaVersion is the version of the broker, the tools and the Java libraries.
const KafkaVersion = "4.1.1"

// KafkaClasspath installs Kafka and returns a classpath with its broker, tools,
// clients and Streams. The first install needs mvn on the PATH.
func KafkaClasspath(ctx context.Context) (string, error) {
	const copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
	pom := "<project><modelVersion>4.0.0</modelVersion><groupId>sluice</groupId><artifactId>kafka</artifactId>" +
		"<version>0</version><dependencies>"
	for _, d := range [][3]string{
		{"org.apache.kafka", "kafka_2.13", KafkaVersion},
		{"org.apache.kafka", "kafka-tools", KafkaVersion},
		{"org.apache.kafka", "kafka-streams", KafkaVersion},
		{"org.slf4j", "slf4j-simple", "1.7.36"}, // without a binding, a failed start says nothing
	} {
		pom += fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>",
			d[0], d[1], d[2])
	}
	pom += "</dependencies></project>"
	dir, err := Install("kafka", pom, func(dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o644); err != nil {
			return err
		}
		_, err := Run(ctx, dir, "mvn", "--batch-mode", "--quiet", copyDependencies, "-DoutputDirectory="+dir)
		return err
	})
	return filepath.Join(dir, "*"), err
}

const javaWarningsOnly = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"

// KafkaJava returns the arguments that make java run main on Kafka's classpath,
// tuned for a short life. Main is a class or the path of a .java file.
func KafkaJava(ctx context.Context, main string, args ...string) ([]string, error) {
	classpath, err := KafkaClasspath(ctx)
	jvm := []string{"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", javaWarningsOnly, "-cp", classpath, main}
	return append(jvm, args...), err
}

// RunKafkaJava runs main, as KafkaJava describes, and returns its standard output.
func RunKafkaJava(ctx context.Context, main string, args ...string) (string, error) {
	java, err := KafkaJava(ctx, main, args...)
	if err != nil {
		return "", err
	}
	return Run(ctx, "", "java", java...)
}

// The classes that Kafka's shell scripts run.
const (
	KafkaTopics         = "org.apache.kafka.tools.TopicCommand"
	KafkaConfigs        = "kafka.admin.ConfigCommand"
	KafkaConsumerGroups = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
	KafkaDeleteRecords  = "org.apache.kafka.tools.DeleteRecordsCommand"
	KafkaGetOffsets     = "org.apache.kafka.tools.GetOffsetShell"
	KafkaStorage        = "kafka.tools.StorageTool"
)

// StartKafka is a Starter for Kafka, as one KRaft node with its default settings
// but for a replication factor of 1. An argument is a broker property, such as
// "log.flush.interval.messages=1", or, if it starts with a dash, a JVM option
// such as "-Xmx1g". The heap is 512 MiB otherwise.
func StartKafka(ctx context.Context, dir string, args ...string) (*Process, error) {
	ports, err := FreePorts(2)
	if err != nil {
		return nil, err
	}
	node := kafkaNode{id: 1, port: ports[0], controller: net.JoinHostPort(Host, ports[1])}
	return node.start(ctx, dir, node.voter(), append([]string{
		"offsets.topic.replication.factor=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
		"share.coordinator.state.topic.replication.factor=1",
		"share.coordinator.state.topic.min.isr=1",
	}, args...))
}

// A kafkaNode is both a broker and a controller.
type kafkaNode struct {
	id               int
	port, controller string
}

func (n kafkaNode) voter() string { return fmt.Sprintf("%d@%s", n.id, n.controller) }

func (n kafkaNode) start(ctx context.Context, dir, voters string, args []string) (*Process, error) {
	classpath, err := KafkaClasspath(ctx)
	if err != nil {
		return nil, err
	}
	p := &Process{port: n.port}
	p.kafkaAddr = p.Addr()
	properties := []string{
		"process.roles=broker,controller",
		fmt.Sprint("node.id=", n.id),
		"controller.quorum.voters=" + voters,
		"controller.listener.names=CONTROLLER",
		"listeners=PLAINTEXT://" + p.Addr() + ",CONTROLLER://" + n.controller,
		"log.dirs=" + filepath.Join(dir, "log"),
	}
	jvm := []string{"-Xmx512m", javaWarningsOnly}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			jvm = append(jvm, arg)
		} else {
			properties = append(properties, arg)
		}
	}
	config := filepath.Join(dir, "server.properties")
	if err := os.WriteFile(config, []byte(strings.Join(properties, "\n")+"\n"), 0o644); err != nil {
		return nil, err
	}
	_, err = RunKafkaJava(ctx, KafkaStorage, "format", "--ignore-formatted", "--config", config,
		"--cluster-id", "c2x1aWNlLWludGVyb3AtMQ")
	if err != nil {
		return nil, err
	}
	p.program = Program{Path: "java", Ready: PingKafka, StopCode: 128 + int(syscall.SIGTERM), Args: func(string) []string {
		return slices.Concat(jvm, []string{"-cp", classpath, "kafka.Kafka", config})
	}}
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// KafkaAddr returns the host:port at which Sluice or Kafka speaks Kafka's
// protocol, and "" for other servers.
func (p *Process) KafkaAddr() string { return p.kafkaAddr }

// PingKafka returns nil if the server at addr answers ApiVersions, which Kafka
// does not do until it has recovered its logs.
func PingKafka(addr string) error {
	// Size, key 18, version 0, correlation ID 1 and an empty client ID.
	return probe(addr, []byte{0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 1, 0, 0}, func(from io.Reader) error {
		var reply [10]byte
		if _, err := io.ReadFull(from, reply[:]); err != nil {
			return err
		}
		if [6]byte(reply[4:]) != [6]byte{0, 0, 0, 1, 0, 0} {
			return fmt.Errorf("ApiVersions got % x", reply)
		}
		return nil
	})
}
