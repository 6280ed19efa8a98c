//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
)

// verdict is the findings that are not empty, by what was checked.
type verdict map[string]history.Findings

// audit makes each node the leader in turn, since only a leader's copy is ever read.
func audit(ctx context.Context, c *cluster, l *load, dir string) (verdict, error) {
	v := verdict{}
	for _, n := range c.nodes {
		// A hand-over closes connections, and may do so a moment after it shows.
		err := drive.Await(ctx, "the audit of "+n.name, func() error {
			if err := c.makeLeader(ctx, n); err != nil {
				return err
			}
			return l.auditLeader(ctx, n, v)
		})
		if err != nil {
			return v, err
		}
	}
	for _, f := range l.families() {
		var page bytes.Buffer
		findings, err := f.cells.Check(&page)
		if len(findings) > 0 {
			v[f.name] = findings
		}
		if err == nil && page.Len() > 0 {
			err = os.WriteFile(filepath.Join(dir, f.name+".html"), page.Bytes(), 0o644)
		}
		if err != nil {
			return v, err
		}
	}
	return v, nil
}

func (l *load) auditLeader(ctx context.Context, n *node, v verdict) error {
	client := dialRedis(n)
	defer func() { _ = client.Close() }()
	keys := [protocols][]string{viaRedis: {redisStream}, viaAMQP: {amqpArchive}}
	for partition := range kafkaPartitions {
		keys[viaKafka] = append(keys[viaKafka], fmt.Sprint(kafkaTopic, "/", partition))
	}
	for p := range protocols {
		stored, err := readStreams(ctx, client, keys[p])
		if err != nil {
			return err
		}
		if findings := l.ledgers[p].Audit(stored); len(findings) > 0 {
			v[fmt.Sprintf("%v messages on %s", p, n)] = findings
		}
	}
	return l.readAllCells(ctx, client)
}

func readStreams(ctx context.Context, client *redis.Client, keys []string) (stored []history.Message, err error) {
	for _, key := range keys {
		for from := "-"; ; {
			entries, err := client.XRangeN(ctx, key, from, "+", 5000).Result()
			if err != nil {
				return nil, fmt.Errorf("reading %s from %s: %w", key, from, err)
			}
			if len(entries) == 0 {
				break
			}
			for _, entry := range entries {
				stored = append(stored, fromEntry(entry))
			}
			from = "(" + entries[len(entries)-1].ID
		}
	}
	return stored, nil
}
