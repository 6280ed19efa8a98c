//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/peers"
)

const (
	respPort  = "6379"
	kafkaPort = "9092"
	amqpPort  = "5672"
	httpPort  = "8686"
	peerPort  = "7000"
)

// node is a Sluice process in a network namespace of the same name.
type node struct {
	name, ip string
	dir      string
	command  []string
	// log is the node's own output, and the faults that it was put through.
	log *os.File
	// crashed is told of an exit that no fault asked for.
	crashed func(error)
	current *launch
}

type launch struct {
	cmd     *exec.Cmd
	mayExit atomic.Bool
	exited  chan struct{}
}

func newNodes(o options, crashed func(error)) (nodes []*node, err error) {
	var entries []string
	for i := range o.nodes {
		name := string(rune('a' + i))
		n := &node{name: name, ip: fmt.Sprint(subnet, 11+i), dir: filepath.Join(o.dir, name), crashed: crashed}
		if n.log, err = os.OpenFile(n.dir+".log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644); err != nil {
			return nil, err
		}
		nodes, entries = append(nodes, n), append(entries, name+"="+n.addr(peerPort))
	}
	for _, n := range nodes {
		n.command = []string{
			"netns", "exec", n.name, o.binary(), "serve", "--insecure", "--data", n.dir,
			"--node", n.name, "--peers", strings.Join(entries, ","), "--bootstrap",
			"--resp", n.addr(respPort), "--kafka", n.addr(kafkaPort), "--amqp", n.addr(amqpPort), "--http", n.addr(httpPort),
			// A small budget makes journal files small, and so checkpoints frequent.
			"--memory-budget", "128MiB",
		}
	}
	return nodes, nil
}

func (n *node) String() string { return n.name }

func (n *node) addr(port string) string { return net.JoinHostPort(n.ip, port) }

func (n *node) api() peers.API { return peers.API{Addr: n.addr(httpPort)} }

// glance is api for questions that a paused node must not hold up.
func (n *node) glance() peers.API {
	return peers.API{Addr: n.addr(httpPort), Client: &http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (n *node) start() error {
	l := &launch{cmd: exec.Command("ip", n.command...), exited: make(chan struct{})}
	l.cmd.Stdout, l.cmd.Stderr = n.log, n.log
	if err := l.cmd.Start(); err != nil {
		return err
	}
	n.current = l
	go func() {
		defer close(l.exited)
		if err := l.cmd.Wait(); !l.mayExit.Load() {
			n.crashed(fmt.Errorf("node %s exited by itself (%v); see %s", n, err, n.log.Name()))
		}
	}()
	return nil
}

func (n *node) signal(s syscall.Signal) {
	_ = n.current.cmd.Process.Signal(s) // fails only after an exit, which start reports
}

// kill signals all the nodes before it waits for any.
func kill(nodes ...*node) {
	for _, n := range nodes {
		n.current.mayExit.Store(true)
		n.signal(syscall.SIGKILL)
	}
	for _, n := range nodes {
		<-n.current.exited
	}
}

func start(nodes ...*node) error {
	for _, n := range nodes {
		if err := n.start(); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) terminate(ctx context.Context) error {
	n.current.mayExit.Store(true)
	n.signal(syscall.SIGTERM)
	select {
	case <-n.current.exited:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(drive.Patience):
		return fmt.Errorf("node %s still runs %v after SIGTERM", n, drive.Patience)
	}
	if state := n.current.cmd.ProcessState; !state.Success() {
		return fmt.Errorf("after SIGTERM, node %s ended with %v", n, state)
	}
	return nil
}
