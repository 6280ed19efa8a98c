package peers

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

// Watch runs a program and passes each line of its standard output to line.
// When the context ends the program gets SIGTERM, and 15 seconds to exit. The
// error says how it ended, even if that was well, with the end of its standard error.
func Watch(ctx context.Context, line func(string), program string, args ...string) error {
	var stderr logTail
	output, stdout := io.Pipe()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &stderr, 15*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	ended := make(chan error, 1)
	go func() {
		ended <- runTied(cmd, func() {})
		_ = stdout.Close()
	}()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line(lines.Text())
	}
	_ = output.Close()
	return fmt.Errorf("%s ended (%v)\n%s", program, <-ended, &stderr)
}
