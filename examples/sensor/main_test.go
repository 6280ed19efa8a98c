package main

import (
	"testing"

	"github.com/sluice/sluice/examples/internal/exampletest"
)

func TestRun(t *testing.T) {
	exampletest.Prints(t, run, `
last 20: min 21.0, mean 21.95, max 22.9
at 100ms: 19
at 110ms: 19.1
at 120ms: 19.2
at 130ms: 19.3
`)
}
