//go:build linux

package main

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/interop/drive"
)

func (m *nemesis) isolateLeader(ctx context.Context) error {
	side := m.minority(true)
	m.say("cut off %v, with the leader", side)
	struck := m.load.now()
	if err := separate(ctx, side, m.except(side...)); err != nil {
		return err
	}
	if err := m.timeOutage(ctx, "cut off", struck); err != nil {
		return err
	}
	return m.holdAndReconnect(ctx)
}

func (m *nemesis) isolateFollowers(ctx context.Context) error {
	side := m.minority(false)
	m.say("cut off %v; %s leads", side, m.leader)
	if err := separate(ctx, side, m.except(side...)); err != nil {
		return err
	}
	return m.holdAndReconnect(ctx)
}

func (m *nemesis) oneWay(ctx context.Context) error {
	from := m.anyMinority()
	to := m.except(from...)
	if m.random.IntN(2) == 0 {
		from, to = to, from
	}
	// Losing packets one way soon stalls TCP both ways. Blocking only the
	// connections that one side makes leaves the other side heard for good.
	what, match := "packets", ""
	if m.random.IntN(2) == 0 {
		what, match = "connections", "tcp dport "+peerPort
	}
	m.say("drop %s from %v to %v; %s leads", what, from, to, m.leader)
	if err := drop(ctx, from, to, match); err != nil {
		return err
	}
	return m.holdAndReconnect(ctx)
}

// cutLink leaves two overlapping majorities, which share the nodes that see everyone.
func (m *nemesis) cutLink(ctx context.Context) error {
	others := m.minority(false)
	m.say("cut the links between the leader %s and %v", m.leader, others)
	if err := separate(ctx, []*node{m.leader}, others); err != nil {
		return err
	}
	return m.holdAndReconnect(ctx)
}

// holdAndReconnect requires the majority to work while the partition lasts.
func (m *nemesis) holdAndReconnect(ctx context.Context) error {
	if err := m.hold(ctx); err != nil {
		return err
	}
	if err := m.requireWrites(ctx); err != nil {
		return err
	}
	dropped, err := reconnect(ctx, m.nodes)
	if err == nil && !dropped {
		return errors.New("the partition dropped no packet")
	}
	return err
}

func (m *nemesis) delay(ctx context.Context) error {
	n, delay := m.anyMinority()[0], m.between(20*time.Millisecond, 300*time.Millisecond)
	m.say("delay the link of %s by %v each way; %s leads", n, delay, m.leader)
	return whileDelayed(ctx, n, delay, func() error { return drive.Sleep(ctx, m.between(3*time.Second, 6*time.Second)) })
}
