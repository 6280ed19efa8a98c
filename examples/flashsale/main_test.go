package main

import (
	"testing"

	"github.com/sluice/sluice/examples/internal/exampletest"
)

func TestRun(t *testing.T) {
	exampletest.Prints(t, run, `
a stock worker crashed holding the kettle
payment: kettle, toaster
stock: poison, toaster, kettle
analytics: kettle, poison, toaster
dead letter: poison, after 3 attempts by payment: card declined
`)
}
