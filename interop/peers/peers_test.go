package peers

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestServersRestartOnTheSameAddress(t *testing.T) {
	for name, start := range map[string]Starter{"redis": StartRedis, "valkey": StartValkey} {
		t.Run(name, func(t *testing.T) {
			server, err := start(t.Context(), t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(server.Kill)

			for _, crash := range []bool{false, true} {
				pid := server.Pid()
				if crash {
					server.Kill()
				}
				if err := server.Restart(t.Context()); err != nil {
					t.Fatal(err)
				}
				if err := Ping(server.Addr()); err != nil || server.Pid() == pid {
					t.Fatalf("after a restart: pid %d, was %d; ping: %v", server.Pid(), pid, err)
				}
			}
			if err := server.Stop(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestFailedStartShowsTheServersOutput(t *testing.T) {
	_, err := StartRedis(t.Context(), t.TempDir(), "--no-such-option", "1")
	if err == nil || !strings.Contains(err.Error(), "no-such-option") {
		t.Fatalf("got %v", err)
	}
}

func TestInstallRetriesUntilItSucceedsOnce(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	broken := errors.New("broken")
	calls := 0
	fill := func(dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if calls++; calls == 1 {
			return broken
		}
		return nil
	}
	for i, want := range []error{broken, nil, nil} {
		if _, err := Install("thing", "1", fill); !errors.Is(err, want) {
			t.Fatalf("call %d: got %v, want %v", i, err, want)
		}
	}
	if calls != 2 {
		t.Fatalf("filled %d times, want 2", calls)
	}
}
