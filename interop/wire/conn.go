package wire

import (
	"bufio"
	"fmt"
	"net"
	"time"
)

// Timeout bounds each send and each wait for a reply, so a stuck server fails a test.
const Timeout = 20 * time.Second

// Command is a command's name and arguments.
type Command []string

// Conn is a connection to a server.
type Conn struct {
	socket net.Conn
	reader *bufio.Reader
}

// Dial connects to addr.
func Dial(addr string) (*Conn, error) {
	socket, err := net.DialTimeout("tcp", addr, Timeout)
	if err != nil {
		return nil, err
	}
	return &Conn{socket: socket, reader: bufio.NewReaderSize(socket, 64<<10)}, nil
}

// Close closes the connection.
func (c *Conn) Close() { _ = c.socket.Close() }

// Send writes commands in one piece and does not wait for replies.
func (c *Conn) Send(commands ...Command) error {
	var out []byte
	for _, command := range commands {
		out = fmt.Appendf(out, "*%d\r\n", len(command))
		for _, arg := range command {
			out = fmt.Appendf(out, "$%d\r\n%s\r\n", len(arg), arg)
		}
	}
	if err := c.socket.SetWriteDeadline(time.Now().Add(Timeout)); err != nil {
		return err
	}
	_, err := c.socket.Write(out)
	return err
}

// Receive reads the next reply. An error reply is a Value, not an error.
func (c *Conn) Receive() (Value, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(Timeout)); err != nil {
		return Value{}, err
	}
	return read(c.reader)
}

// Pipeline sends commands and returns their replies. After a failure it closes
// the connection and returns the replies that did arrive.
func (c *Conn) Pipeline(commands ...Command) ([]Value, error) {
	// A server may stop reading until its replies are taken.
	sent := make(chan error, 1)
	go func() { sent <- c.Send(commands...) }()

	replies := make([]Value, 0, len(commands))
	for range commands {
		reply, err := c.Receive()
		if err != nil {
			c.Close()
			<-sent
			return replies, err
		}
		replies = append(replies, reply)
	}
	return replies, <-sent
}

// Do runs one command that is meant to succeed: an error reply is an error.
func (c *Conn) Do(command ...string) (Value, error) {
	replies, err := c.Pipeline(command)
	if err != nil {
		return Value{}, fmt.Errorf("%s: %w", command[0], err)
	}
	if replies[0].Kind == Error {
		return replies[0], fmt.Errorf("%s: %s", command[0], replies[0].Text)
	}
	return replies[0], nil
}
