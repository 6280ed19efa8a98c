package main

import (
	"io"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/internal/servers"
)

// With -list nothing is started or dialled, even if a check lets the flags through.
func TestBadFlagsAreNamed(t *testing.T) {
	for flags, want := range map[string]string{
		"-cases 9x9":                        `no case is named "9x9"`,
		"-servers memcached":                `no server is named "memcached"`,
		"-servers nats-sync -cases xrange":  "none of the chosen servers",
		"-addr 127.0.0.1:1 -cases backlog":  "none of the chosen servers",
		"-addr 192.0.2.1:6379":              "not a loopback address",
		"-addr example.invalid:6379":        "not a loopback address",
		"-addr 127.0.0.1:1 -servers sluice": "exclude each other",
		"-duration 0":                       "-duration",
		"-jvm-warmup -1s":                   "-jvm-warmup",
		"-servers kafka-sync -cases 8x64":   "none of the chosen servers",
		"-backlog 10":                       "-pending",
		"-render":                           "-results",
		"-cases 9x*":                        `no case is named "9x*"`,
		"8x64":                              "-cases",
	} {
		err := run(t.Context(), strings.Fields("-list "+flags), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", flags, err, want)
		}
	}
}

func TestChosenCasesKeepTheirOrder(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), []string{"-list", "-cases", "work,1x1"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != 2 || !strings.HasPrefix(lines[0], "1x1 ") || !strings.HasPrefix(lines[1], "work ") {
		t.Fatalf("listed %q", lines)
	}
}

func TestOnlyWhatTargetsNeedRunsUnlessAsked(t *testing.T) {
	for flags, want := range map[string]string{
		"-cases 1x1":                        "1x1: sluice redis-sync valkey-sync",
		"-cases 8x64":                       "8x64: sluice redis-sync valkey-sync redis-default",
		"-cases 1x1 -all":                   "1x1: sluice redis-sync valkey-sync nats-sync redis-default nats-default",
		"-cases 1x1 -servers nats-sync":     "1x1: nats-sync",
		"-cases amqp-work*":                 "amqp-work: sluice rabbitmq-quorum",
		"-cases amqp-1x1":                   "amqp-1x1: sluice rabbitmq-quorum rabbitmq-classic",
		"-cases back* -all -servers sluice": "backlog: sluice",
		"-cases backlog-10x":                "backlog-10x: sluice",
	} {
		o, err := parseOptions(strings.Fields(flags), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		cases, err := o.choose(allCases(rig{options: o, servers: servers.All()}))
		var got string
		for i, c := range cases {
			got += c.Name + ": " + strings.Join(entrantNames(cases[i:i+1]), " ")
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", flags, got, err, want)
		}
	}
}
