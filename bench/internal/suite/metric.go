package suite

import (
	"fmt"
	"math"
	"strconv"

	"github.com/sluice/sluice/bench/internal/meter"
)

// MiB is a mebibyte.
const MiB = 1 << 20

// Metric is a column of the report.
type Metric struct {
	label        string
	of           func(meter.Sample) float64
	format       func(float64) string
	moreIsBetter bool
}

// advantage is how many times better ours is than theirs, or 0 if either was not measured.
func (m Metric) advantage(ours, theirs float64) float64 {
	switch {
	case ours == 0 || theirs == 0:
		return 0
	case m.moreIsBetter:
		return ours / theirs
	}
	return theirs / ours
}

// PeakRSS is in bytes.
func PeakRSS() Metric {
	return Metric{label: "Peak RSS", of: func(s meter.Sample) float64 { return float64(s.PeakRSS) }, format: formatBytes}
}

// Restart is in nanoseconds.
func Restart() Metric {
	return Metric{label: "Restart", of: func(s meter.Sample) float64 { return float64(s.Restart) }, format: formatNanoseconds}
}

// Failover is in nanoseconds.
func Failover() Metric {
	return Metric{label: "Failover", of: func(s meter.Sample) float64 { return float64(s.Failover) }, format: formatNanoseconds}
}

// P99 is in nanoseconds.
func P99() Metric {
	return Metric{label: "p99", of: func(s meter.Sample) float64 { return float64(s.P99) }, format: formatNanoseconds}
}

func p999() Metric {
	return Metric{label: "p99.9", of: func(s meter.Sample) float64 { return float64(s.P999) }, format: formatNanoseconds}
}

func rate() Metric {
	return Metric{label: "Messages/s", of: func(s meter.Sample) float64 { return s.Rate }, format: formatCount, moreIsBetter: true}
}

func serverCPU() Metric {
	return Metric{label: "Server CPU/msg", of: func(s meter.Sample) float64 { return s.ServerCPU }, format: formatNanoseconds}
}

func metrics() []Metric {
	return []Metric{
		rate(),
		{label: "p50", of: func(s meter.Sample) float64 { return float64(s.P50) }, format: formatNanoseconds},
		P99(),
		p999(),
		{label: "Max", of: func(s meter.Sample) float64 { return float64(s.Max) }, format: formatNanoseconds},
		serverCPU(),
		{label: "Client CPU/msg", of: func(s meter.Sample) float64 { return s.ClientCPU }, format: formatNanoseconds},
		PeakRSS(),
		Restart(),
		Failover(),
	}
}

func formatCount(n float64) string {
	digits := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func formatBytes(n float64) string { return threeDigits(n/MiB) + " MiB" }

func formatNanoseconds(n float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if n < 999.5 {
			return threeDigits(n) + " " + unit
		}
		n /= 1000
	}
	return threeDigits(n) + " s"
}

func threeDigits(n float64) string {
	if n >= 100 {
		return formatCount(n)
	}
	return fmt.Sprintf("%.3g", n)
}

// formatRatio rounds down, so that a miss never reads as its target.
func formatRatio(ratio float64) string {
	return fmt.Sprintf("%.2f×", math.Floor(ratio*100+1e-9)/100)
}
