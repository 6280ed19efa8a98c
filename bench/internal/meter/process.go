package meter

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Process is a process ID on this machine.
type Process int

// Unknown stands for a server whose CPU and memory cannot be read.
const Unknown Process = 0

// Self is the server of an in-process case.
func Self() Process { return Process(os.Getpid()) }

// Usage is what a process has used since it started.
type Usage struct {
	// CPU includes child processes, because Redis forks to rewrite its files.
	CPU time.Duration
	// PeakRSS does not, because a fork shares most of its pages.
	PeakRSS int64
}

// tick is the unit of times in /proc, which Linux fixes at USER_HZ.
const tick = 10 * time.Millisecond

// Usage reads the process's usage from /proc.
func (p Process) Usage() (Usage, error) {
	cpu, cpuErr := p.cpu()
	peak, peakErr := p.peakRSS()
	if err := errors.Join(cpuErr, peakErr); err != nil {
		return Usage{}, fmt.Errorf("reading the usage of process %d: %w", p, err)
	}
	return Usage{CPU: cpu, PeakRSS: peak}, nil
}

func (p Process) cpu() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p))
	if err != nil {
		return 0, err
	}
	// The name in parentheses may hold spaces. After it come the state and ten
	// more fields, then utime, stime, cutime and cstime.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 15 {
		return 0, fmt.Errorf("short stat line %q", stat)
	}
	var total time.Duration
	for _, field := range fields[11:15] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			return 0, err
		}
		total += time.Duration(ticks) * tick
	}
	return total + p.runningChildrenCPU(), nil
}

// runningChildrenCPU ignores errors: a child may exit at any moment, and its
// time then moves to the parent's cutime.
func (p Process) runningChildrenCPU() (total time.Duration) {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", p, p))
	for child := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(child)
		cpu, _ := Process(pid).cpu()
		total += cpu
	}
	return total
}

func (p Process) peakRSS() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, errors.New("it has exited")
	}
	return kib << 10, nil
}

// ownCPU leaves out children: they are the servers.
func ownCPU() (time.Duration, error) {
	var usage unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}
