//go:build darwin || windows

package disk

import "os"

// syncingFile follows each write with a sync.
type syncingFile struct{ osFile }

func (f syncingFile) WriteAt(p []byte, position int64) (int, error) {
	n, err := f.osFile.WriteAt(p, position)
	if err != nil {
		return n, err
	}
	return n, f.Sync()
}

func openSyncing(path string) (Writer, error) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return syncingFile{osFile{f}}, nil
}
