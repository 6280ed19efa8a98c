//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/soak/level"
)

type resource int

const (
	resident resource = iota
	heap
	budgetUse
	descriptors
	goroutines
	diskUse
	resources
)

func (r resource) String() string {
	return [...]string{"RSS MiB", "heap MiB", "budget MiB", "descriptors", "goroutines", "disk MiB"}[r]
}

var rules = [resources]level.Rule{
	resident:    {Share: 0.1, Slack: 24},
	heap:        {Share: 0.1, Slack: 8},
	budgetUse:   {Share: 0.1, Slack: 2},
	descriptors: {Share: 0.1, Slack: 5},
	goroutines:  {Share: 0.1, Slack: 10},
	diskUse:     {Share: 0.1, Slack: 4},
}

const sampleInterval = 500 * time.Millisecond

type sample struct {
	at     history.Time
	life   int
	phase  phase
	values [resources]float64
	// segments counts the files of messages, each of which may be kept open.
	segments int
}

// scraper keeps no connection open, which would count as the broker's.
var scraper = http.Client{Timeout: 4 * clientTimeout, Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

func (r *run) measure() (s sample, err error) {
	b := r.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	s = sample{at: r.now(), life: b.kills, phase: r.phase()}
	metrics, unscraped := scrape(b.HTTPAddr())
	if s.values[resident], err = b.residentMiB(); err != nil {
		return s, err
	}
	if unscraped != nil {
		return s, fmt.Errorf("scraping the metrics: %w", unscraped)
	}
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", b.Pid()))
	segments, _ := filepath.Glob(filepath.Join(r.disk.data(), "*.segment")) // fails only on a bad pattern
	s.segments = len(segments)
	var errs [4]error
	s.values[descriptors] = float64(len(open))
	s.values[goroutines], errs[0] = metric(metrics, "go_goroutines")
	s.values[budgetUse], errs[1] = metric(metrics, "sluice_memory_used_bytes")
	s.values[heap], errs[3] = metric(metrics, "go_memstats_heap_alloc_bytes")
	s.values[budgetUse] /= mib
	s.values[heap] /= mib
	s.values[diskUse], errs[2] = r.disk.usedMiB()
	return s, errors.Join(err, errors.Join(errs[:]...))
}

func scrape(addr string) (string, error) {
	reply, err := scraper.Get("http://" + addr + "/metrics")
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	return string(text), err
}

func metric(metrics, name string) (float64, error) {
	_, rest, found := strings.Cut(metrics, "\n"+name+" ")
	if !found {
		return 0, fmt.Errorf("no %s in the metrics: %.200s", name, metrics)
	}
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}

// watch samples for the length of the run, and ends it at the first anomaly.
func (r *run) watch(ctx context.Context) error {
	printHeading()
	row, printed := max(r.duration/30, 5*time.Second), 0
	for r.now() < r.duration || r.phase() != steady {
		s, err := r.measure()
		if err = errors.Join(err, r.anomalies()); err != nil {
			return err
		}
		if r.samples = append(r.samples, s); s.at-r.samples[printed].at >= row {
			r.printRow(r.samples[printed:])
			printed = len(r.samples) - 1
		}
		if err := drive.Sleep(ctx, sampleInterval); err != nil {
			return err
		}
	}
	return nil
}

func series(samples []sample, of resource) (values []float64) {
	for _, s := range samples {
		values = append(values, s.values[of])
	}
	return values
}
