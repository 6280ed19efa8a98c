package cli

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
)

func TestCertificateIsTrustedOnlyWithCA(t *testing.T) {
	mock := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"total":0}`) }))
	mock.Config.ErrorLog = log.New(io.Discard, "", 0)
	mock.StartTLS()
	defer mock.Close()
	ca := writeConfig(t, byteOrderMark+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: mock.Certificate().Raw})))
	runLive(t, nil, exitUnreachable, "--ca", "stream", "list", "--server", mock.URL)
	runLive(t, nil, exitOK, "No streams", "stream", "list", "--server", mock.Listener.Addr().String(), "--ca", ca)
}

func TestPublishOwnsUpToWhatItDoesNotKnow(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/lost/batch"):
			panic(http.ErrAbortHandler)
		case strings.HasSuffix(r.URL.Path, "/deposed/batch"):
			http.Error(w, `{"code":"outcome_unknown","message":"the leader changed"}`, http.StatusBadGateway)
		case strings.HasSuffix(r.URL.Path, "/hostile/batch"):
			http.Error(w, `{"code":"full","message":"\u001b[2J"}`, http.StatusTooManyRequests)
		default:
			_, _ = io.WriteString(w, `{"results":[{"status":"added"}]}`)
		}
	}))
	defer mock.Close()
	t.Setenv("SLUICE_SERVER", mock.URL)
	runLive(t, strings.NewReader("a\nb\n"), exitUnreachable, "2 more got no answer", "publish", "lost")
	runLive(t, nil, exitUnreachable, "1 more got no answer", "publish", "deposed", "a")
	runLive(t, nil, exitFull, `nothing was published: \x1b[2J`, "publish", "hostile", "a")
	broken := io.MultiReader(strings.NewReader("whole\nhalf a li"), iotest.ErrReader(errors.New("unplugged")))
	runLive(t, broken, exitFailed, "--skip 1.\nsluice: unplugged", "publish", "fine")
}

func TestInterruptedPublishHearsItsBatchOut(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			interrupt()
		}
		_, _ = io.WriteString(w, `{"capacity":2,"results":[{"status":"added"},{"status":"added"}]}`)
	}))
	defer mock.Close()
	var output strings.Builder
	status := Run(ctx, []string{"publish", "a", "1", "2", "3", "--server", mock.URL}, nil, &output, &output)
	if status != exitInterrupted || output.String() != "Published 2 messages to a.\nsluice: interrupted\n" {
		t.Errorf("it gave status %d and:\n%s", status, &output)
	}
}

func runLive(t *testing.T, stdin io.Reader, wantStatus int, want string, args ...string) {
	t.Helper()
	var output strings.Builder
	if status := Run(t.Context(), args, stdin, &output, &output); status != wantStatus || !strings.Contains(output.String(), want) {
		t.Errorf("%q gave status %d and:\n%s\nwant status %d and %q", args, status, &output, wantStatus, want)
	}
}
