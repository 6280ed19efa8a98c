// Package exampletest runs an example on a simulated clock.
package exampletest

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

// Prints fails the test unless run prints want, which starts with a line break.
func Prints(t *testing.T, run func(context.Context, io.Writer) error, want string) {
	synctest.Test(t, func(t *testing.T) {
		var got strings.Builder
		if err := run(t.Context(), &got); err != nil || "\n"+got.String() != want {
			t.Fatalf("got error %v and:\n%s\nwant:%s", err, &got, want)
		}
	})
}
