package disk

import "os"

type osFile struct{ *os.File }

func (f osFile) WriteAt(p []byte, position int64) (int, error) {
	n, err := f.File.WriteAt(p, position)
	return n, classify(err)
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f osFile) Allocate(size int64) error {
	current, err := f.Size()
	if err != nil || size <= current {
		return err
	}
	return describe("allocate", f.Name(), allocate(f.File, current, size))
}

func (f osFile) Uncache(position, size int64) { uncache(f.File, position, size) }

func (f osFile) Sync() error { return describe("sync", f.Name(), syncFile(f.File)) }

func (f osFile) Close() error { return classify(f.File.Close()) }

// bulkFile bypasses the cache for as long as writes are aligned.
type bulkFile struct {
	osFile
	uncached bool
}

func (f *bulkFile) WriteAt(p []byte, position int64) (int, error) {
	if aligned := Aligned(p, position); aligned != f.uncached {
		// Where the file system refuses, the write goes through the cache.
		if bypassCache(f.File, aligned) == nil {
			f.uncached = aligned
		}
	}
	return f.osFile.WriteAt(p, position)
}

// withDescriptor runs a system call on f, which cannot be closed meanwhile.
func withDescriptor(f *os.File, call func(fd uintptr) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error
	err = raw.Control(func(fd uintptr) {
		for callErr = call(fd); interrupted(callErr); {
			callErr = call(fd)
		}
	})
	if err != nil {
		return err
	}
	return callErr
}
