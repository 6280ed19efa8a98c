package main

import (
	"testing"

	"github.com/sluice/sluice/examples/internal/exampletest"
)

func TestRun(t *testing.T) {
	exampletest.Prints(t, run, `
row-1: [v1 v2 v3 v4 v5] in 100ms
row-2: [v1 v2 v3 v4 v5] in 220ms
row-3: [v1 v2 v3 v4 v5] in 100ms
row-4: [v1 v2 v3 v4 v5] in 100ms
`)
}
