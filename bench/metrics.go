package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sluice/sluice/bench/internal/servers"
)

// checkpoints reads from Sluice's metrics how many it has written.
func checkpoints(ctx context.Context, server *servers.Instance) (n int, err error) {
	const metric = "sluice_checkpoints_total"
	var page strings.Builder
	if err := copyPage(ctx, &page, "http://"+server.HTTPAddr()+"/metrics"); err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(page.String(), "\n"+metric+" ")
	if _, err := fmt.Sscan(value, &n); err != nil {
		return 0, fmt.Errorf("reading %s: %w", metric, err)
	}
	return n, nil
}

func copyPage(ctx context.Context, to io.Writer, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: time.Minute}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return err
}
