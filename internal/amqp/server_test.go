package amqp

import (
	"bytes"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/amqp/wire"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/table"
)

func TestSilentClientsAreClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := start(t), time.Now()
		if _, err := s.dial().next(); err != io.EOF || time.Since(began) != handshakeTime {
			t.Fatalf("before the handshake: %v after %v", err, time.Since(began))
		}
		c, beats := s.connect(10), 0
		for began = time.Now(); ; beats++ {
			if _, err := c.next(); err != nil {
				break
			}
		}
		if took := time.Since(began); beats < 3 || took < 20*time.Second || took > 25*time.Second {
			t.Fatalf("%d heartbeats in %v", beats, took)
		}
	})
}

func TestAConsumerThatDoesNotReadHoldsLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t)
		publisher, consumer := s.connect(0), s.connect(0)
		publisher.declare("q")
		for range 300 {
			publisher.publish("q", 100<<10)
		}
		publisher.declare("q")
		consumer.consume("q", true)
		consumer.flush()
		time.Sleep(time.Hour)
		if left := publisher.declare("q"); left < 270 {
			t.Fatalf("only %d are left in the queue", left)
		}
		for range 300 {
			consumer.await(wire.BasicDeliver)
		}
	})
}

// flood fills a queue of capacity 1, takes that message, and acknowledges it behind far more than may wait.
func flood(c *client) {
	c.declare("q", "x-sluice-capacity", "1")
	c.publish("q", 1)
	c.consume("q", false)
	c.await(wire.BasicDeliver)
	for range 120 {
		c.publish("q", 100<<10)
	}
	c.Begin(1, wire.BasicAck).LongLong(1).Bits(false).End()
}

func TestAcknowledgementsGetPastAnyFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t).connect(0)
		c.Begin(1, wire.ConfirmSelect).Bits(true).End()
		flood(c)
		c.await(wire.ConnectionBlocked)
		if first := c.await(wire.BasicNack).LongLong(); first != 2 {
			t.Fatalf("the first nack is of %d", first)
		}
		c.await(wire.BasicDeliver)
	})
}

func TestAFloodWithoutConfirmsHearsThatItWasRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t)
		c := s.connect(0)
		flood(c)
		r := c.await(wire.ChannelClose)
		if code, text := r.Short(), r.ShortString(); code != 406 || !bytes.Contains(text, []byte("publishes wait")) {
			t.Fatalf("closed with %d %s", code, text)
		}
		if synctest.Wait(); s.engine.Memory().Used() > 1<<20 {
			t.Fatalf("%d bytes are still charged", s.engine.Memory().Used())
		}
	})
}

func TestACloseWaitsForPublishesThatKeepFindingRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t)
		publisher, consumer := s.connect(0), s.connect(0)
		publisher.declare("q", "x-sluice-capacity", "1")
		for range 10 {
			publisher.publish("q", 1)
		}
		publisher.Begin(0, wire.ConnectionClose).Short(200).ShortString("").Short(0).Short(0).End()
		publisher.flush()
		consumer.consume("q", false)
		for range 10 {
			tag := consumer.await(wire.BasicDeliver)
			tag.ShortString()
			time.Sleep(lingerAfterClose / 2)
			consumer.Begin(1, wire.BasicAck).LongLong(tag.LongLong()).Bits(false).End()
		}
		publisher.await(wire.ConnectionCloseOk)
	})
}

func TestNestingIsLimited(t *testing.T) {
	c, nested := start(t).connect(0), table.Table(nil)
	for range table.MaxDepth + 1 {
		nested = table.Table(nil).Append("a", table.Nested(nested))
	}
	c.Begin(1, wire.QueueDeclare).Short(0).ShortString("q").Octet(0).Table(nested).End()
	if r := c.await(wire.ConnectionClose); r.Short() != 501 || !bytes.Contains(r.ShortString(), []byte("nested")) {
		t.Fatal("the cause is not named")
	}
}

// Whatever a client sends, the server ends its connection cleanly and goes on.
func FuzzConnection(f *testing.F) {
	seed := func(write func(c *client)) {
		c := new(client)
		c.askToDeclare("q", "x-dead-letter-exchange", "amq.topic", "x-sluice-capacity", "2")
		c.Begin(1, wire.QueueBind).Short(0).ShortString("q").ShortString("amq.topic").ShortString("#").Octet(0).Table(nil).End()
		c.consume("q", false)
		write(c)
		f.Add(c.Buf)
	}
	settle := func(c *client) {
		for range 4 {
			c.publish("q", 3)
		}
		c.Begin(1, wire.BasicNack).LongLong(0).Bits(true, false).End().Begin(1, wire.BasicGet).Short(0).ShortString("q").Octet(0).End()
	}
	seed(func(c *client) {
		c.Begin(1, wire.ConfirmSelect).Octet(0).End()
		settle(c)
		c.Begin(1, wire.BasicRecover).Octet(1).End().Begin(1, wire.QueueDelete).Short(0).ShortString("q").Octet(0).End()
	})
	seed(func(c *client) {
		c.Begin(1, wire.TxSelect).End()
		settle(c)
		c.Begin(1, wire.TxRollback).End().Begin(1, wire.TxCommit).End().Begin(1, wire.QueuePurge).Short(0).ShortString("").Octet(0).End()
	})
	seed(func(c *client) {
		c.consume(replyQueue, true)
		c.Begin(1, wire.ExchangeDeclare).Short(0).ShortString("x").ShortString("headers").Octet(4).Table(nil).End().
			Begin(1, wire.ExchangeBind).Short(0).ShortString("amq.topic").ShortString("x").ShortString("").Octet(0).Table(nil).End().
			Begin(1, wire.BasicQos).Long(0).Short(1).Octet(1).End().Begin(1, wire.ChannelFlow).Octet(0).End()
		settle(c)
		c.Begin(1, wire.ChannelClose).Short(200).ShortString("").Long(0).End()
	})
	f.Fuzz(func(t *testing.T, frames []byte) {
		synctest.Test(t, func(t *testing.T) {
			s := start(t)
			c := s.connect(0)
			go func() { _, _ = io.Copy(io.Discard, c) }()
			_, _ = c.Write(frames) // the server may close first
			synctest.Wait()
			must(t, c.Close())
			s.connect(0).declare("")
		})
	})
}

func TestLargeMessagesWaitForMemoryAndStayWithinIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const publishers = 8
		s := start(t)
		consumer := s.connect(0)
		consumer.declare("q", "x-sluice-capacity", "1")
		var written atomic.Int32
		for range publishers {
			c := s.connect(0)
			c.publish("q", 7<<20)
			go func() { _, _ = io.Copy(io.Discard, c) }()
			go func() {
				_, _ = c.Write(c.Buf) // a failure shows as a missing delivery
				written.Add(1)
			}()
		}
		if time.Sleep(time.Minute); written.Load() > 4 {
			t.Fatalf("%d messages have been taken in", written.Load())
		}
		consumer.consume("q", true)
		for range publishers {
			consumer.await(wire.BasicDeliver)
		}
	})
}

func TestARepeatedBCCHeaderStillRoutes(t *testing.T) {
	c := start(t).connect(0)
	c.declare("q")
	c.declare("blind")
	copies := table.Array(table.String("blind"))
	c.send("", "q", table.Table(nil).Append("BCC", copies).Append("BCC", copies))
	if got := c.declare("blind"); got != 1 {
		t.Errorf("the queue has %d messages", got)
	}
}

func TestSettlingNothingDoesNotGrowATransaction(t *testing.T) {
	var tx transaction
	tx.settle(nil, engine.Acknowledged)
	tx.settle(nil, engine.Requeued)
	if got := len(tx.step.Settlements); got > 0 {
		t.Errorf("it has %d settlements", got)
	}
}
