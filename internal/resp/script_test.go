package resp

import (
	"cmp"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
)

// TestScripts runs the conversations in testdata, on a simulated clock, in
// memory and then on a disk.
//
//	== title              starts a case, on an empty server
//	A COMMAND             connection A sends it; any reply but an error will do
//	A COMMAND => reply    the reply must match; see readReply and matches
//	A COMMAND => waits    there is no reply yet
//	A => reply            the next reply on A, which may also be "waits" or "closed"
//	A close
//	sleep 100ms
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no scripts", err)
	}
	for _, file := range files {
		for _, lines := range readCases(t, file) {
			t.Run(filepath.Base(file)+"/"+lines[0], func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { runScript(t, setup{}.start(t).dial, lines[1:]) })
				synctest.Test(t, func(t *testing.T) { runScript(t, onDisk(disktest.New(1)).start(t).dial, lines[1:]) })
			})
		}
	}
}

// readCases returns the lines of each case, its title first.
func readCases(t testing.TB, file string) (cases [][]string) {
	text, err := os.ReadFile(file)
	must(t, err)
	for _, script := range strings.Split("\n"+string(text), "\n== ")[1:] {
		cases = append(cases, strings.Split(strings.TrimSpace(script), "\n"))
	}
	return cases
}

// settleTime passes on the simulated clock only once every goroutine is idle.
const settleTime = 60 * time.Millisecond

func runScript(t *testing.T, dial func() net.Conn, lines []string) {
	clients := map[string]*client{}
	for _, line := range lines {
		request, want, _ := strings.Cut(line, " => ")
		name, command, _ := strings.Cut(request, " ")
		if name == "sleep" {
			pause, err := time.ParseDuration(command)
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(pause)
			continue
		}
		if clients[name] == nil {
			clients[name] = newClient(t, dial())
		}
		c := clients[name]
		if command == "close" {
			_ = c.Close()
			time.Sleep(settleTime)
			continue
		}
		if command != "" {
			c.send(command)
		}
		if want == "waits" {
			if c.hasInput() {
				t.Fatalf("%s\ngot %s", line, c.next())
			}
			continue
		}
		_ = c.SetReadDeadline(time.Now().Add(5 * time.Second))
		got := c.next()
		if !matches(cmp.Or(want, "..."), got) || want == "" && (strings.HasPrefix(got, "error ") || got == "closed") {
			t.Fatalf("%s\ngot %s", line, got)
		}
	}
}

// hasInput reports whether anything arrives, or the connection closes, once the server is idle.
func (c *client) hasInput() bool {
	_ = c.SetReadDeadline(time.Now().Add(settleTime))
	_, err := c.r.Peek(1)
	_ = c.SetReadDeadline(time.Time{})
	return !errors.Is(err, os.ErrDeadlineExceeded)
}
