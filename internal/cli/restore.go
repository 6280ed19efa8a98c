package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
)

type restoreCommand struct {
	File   string `arg:"" help:"The backup, or - for standard input."`
	Data   string `placeholder:"DIR" help:"The data directory to make. It must be new or empty."`
	Verify bool   `help:"Only read the backup and check it, in place of --data."`
	format
}

func (*restoreCommand) Help() string {
	return examples("Run it as the user that the broker runs as. No broker starts on what a failed or interrupted restore has left.",
		"sluice restore monday.tar --data /srv/sluice",
		"zstd -dc monday.tar.zst | sluice restore - --verify")
}

func (r *restoreCommand) Run(ctx context.Context, t *terminal) error {
	if r.Verify == (r.Data != "") {
		return usagef("give either --data or --verify")
	}
	from := t.in
	if r.File != "-" {
		file, err := os.Open(r.File)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // only read
		from = file
	} else if t.interactive() {
		return usagef("standard input is a terminal; name a file, or redirect")
	}
	bar := t.progress("Reading the backup", 0, showBytes)
	defer bar.finish()
	archive, err := engine.ReadBackup(io.TeeReader(abandonedReader{ctx, from}, bar))
	if err != nil {
		return err
	}
	bar.set(0, archive.Manifest.Size())
	if r.Verify {
		err = archive.Verify()
	} else {
		err = withDirectory(r.Data, archive.Restore)
	}
	if bar.finish(); err != nil {
		return err
	}
	result := summarizeArchive(r.File, archive.Manifest)
	result.Data = r.Data
	return show(t, r.format, result, func(p *page) {
		p.linef("The backup is sound: %s, taken %s by Sluice %s.", showBytes(result.Bytes), result.Taken.Format(time.RFC3339), result.Release)
		if !r.Verify {
			p.linef("It is restored. Start it with: sluice serve --data %s", shellWord(r.Data))
		}
	})
}

// withDirectory makes a data directory if it is missing, and holds its lock.
func withDirectory(path string, use func(disk.Dir) error) error {
	dir, err := disk.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(use(dir), dir.Close())
}

// abandonedReader gives up on a pipe that has stalled. After that, a read may
// still fill the caller's buffer, so the caller has to stop.
type abandonedReader struct {
	ctx  context.Context
	from io.Reader
}

func (r abandonedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return untilDone(r.ctx, func() (int, error) { return r.from.Read(p) })
}
