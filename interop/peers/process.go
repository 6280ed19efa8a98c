package peers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Host is the address that every server listens on.
const Host = "127.0.0.1"

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
	// Short, because restart times are measured through it.
	readyInterval = 2 * time.Millisecond
	keptLogBytes  = 16 << 10
)

// Program says how to run a server.
type Program struct {
	Path string
	// Args returns the arguments that make the server listen on Host at port.
	Args func(port string) []string
	// Ready returns nil once the server at addr serves requests.
	Ready func(addr string) error
	// StopCode is an exit code, besides 0, that means a clean stop on SIGTERM.
	StopCode int
}

// Process is a server that keeps its address across restarts.
// Addr and Log may be called from any goroutine, the rest from one at a time.
type Process struct {
	program   Program
	port      string
	kafkaAddr string
	amqpAddr  string
	httpAddr  string
	log       logTail
	current   *launch
}

type launch struct {
	process *os.Process
	exited  chan struct{}
	err     error // valid once exited is closed
}

// Start runs program on a free port and waits until it is ready.
// The context bounds the wait, not the server's life.
func Start(ctx context.Context, program Program) (*Process, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	p := &Process{program: program, port: port}
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Addr returns the server's host:port.
func (p *Process) Addr() string { return net.JoinHostPort(Host, p.port) }

// Pid returns the process ID of the latest start.
func (p *Process) Pid() int { return p.current.process.Pid }

// Log returns the end of what the server has printed, over all its starts.
func (p *Process) Log() string { return p.log.String() }

// Stop sends SIGTERM and waits. It is an error if the server exits with a
// failure or has to be killed. Stopping a stopped server does nothing.
func (p *Process) Stop() error {
	_ = p.current.process.Signal(syscall.SIGTERM) // fails only if it has exited
	select {
	case <-p.current.exited:
	case <-time.After(stopTimeout):
		p.Kill()
		return p.failure(fmt.Errorf("still running %v after SIGTERM", stopTimeout))
	}
	var exit *exec.ExitError
	if errors.As(p.current.err, &exit) && exit.ExitCode() == p.program.StopCode {
		return nil
	}
	if p.current.err != nil {
		return p.failure(p.current.err)
	}
	return nil
}

// Kill sends SIGKILL and waits until the process is gone.
func (p *Process) Kill() {
	_ = p.current.process.Kill() // fails only if it has exited
	<-p.current.exited
	p.current.err = nil
}

// Restart stops the server if it is running, starts it with the same arguments
// and waits until it is ready. Call Kill first for a restart after a crash.
func (p *Process) Restart(ctx context.Context) error {
	if err := p.Stop(); err != nil {
		return err
	}
	return p.start(ctx)
}

func (p *Process) start(ctx context.Context) error {
	cmd := exec.Command(p.program.Path, p.program.Args(p.port)...)
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	// A forked child, such as Redis's snapshot writer, can hold the output open.
	cmd.WaitDelay = time.Second

	l := &launch{exited: make(chan struct{})}
	started := make(chan struct{})
	go func() {
		l.err = runTied(cmd, func() { close(started) })
		close(l.exited)
	}()
	select {
	case <-started:
	case <-l.exited:
		if cmd.Process == nil {
			return p.failure(l.err)
		}
	}
	l.process, p.current = cmd.Process, l

	if err := p.awaitReady(ctx); err != nil {
		p.Kill()
		return p.failure(err)
	}
	return nil
}

func (p *Process) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := p.program.Ready(p.Addr())
		if err == nil {
			return nil
		}
		select {
		case <-p.current.exited:
			return errors.Join(errors.New("exited before it was ready"), p.current.err)
		case <-ctx.Done():
			return fmt.Errorf("not ready (%v): %w", err, ctx.Err())
		case <-time.After(readyInterval):
		}
	}
}

func (p *Process) failure(err error) error {
	return fmt.Errorf("%s on %s: %w\n%s", p.program.Path, p.Addr(), err, p.Log())
}

// runTied runs cmd to its end as a child that dies with this process.
func runTied(cmd *exec.Cmd, started func()) error {
	// Linux signals the child when the thread that forked it ends, so that
	// thread must be kept for as long as the child lives.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return err
	}
	started()
	return cmd.Wait()
}

type logTail struct {
	mu   sync.Mutex
	text []byte
}

func (l *logTail) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	l.text = l.text[max(0, len(l.text)-keptLogBytes):]
	return len(p), nil
}

func (l *logTail) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}
