package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// OutOfDescriptors reports whether err means that too many files are open, so
// that the same call may succeed later.
func OutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, errSystemFileLimit)
}

// classify makes the system's ways of saying "full" match ErrNoSpace.
func classify(err error) error {
	if err != nil && isFull(err) {
		return fmt.Errorf("%w: %w", ErrNoSpace, err)
	}
	return err
}

// describe names the operation and the path in a bare system call's error.
func describe(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return classify(&fs.PathError{Op: op, Path: path, Err: err})
}
