package main

import (
	"testing"

	"github.com/sluice/sluice/examples/internal/exampletest"
)

func TestRun(t *testing.T) {
	exampletest.Prints(t, run, `
policy       producer waited  last one took  in all  handled
unbounded    0s               500ms          500ms   1 2 3 4 5 6 7 8 9 10
block        300ms            200ms          500ms   1 2 3 4 5 6 7 8 9 10
reject       0s               200ms          200ms   1 2 3 4
drop-new     0s               200ms          200ms   1 2 3 4
drop-oldest  0s               200ms          200ms   1 8 9 10
`)
}
