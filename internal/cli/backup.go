package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sluice/sluice/internal/engine"
)

type backupCommand struct {
	File  string `arg:"" help:"The archive to write, or - for standard output."`
	Force bool   `help:"Replace the file if it exists, once the new backup is complete."`
	format
	remote
}

func (*backupCommand) Help() string {
	return examples("The backup has everything that was acknowledged before it began, and the users' password hashes. Traffic goes on meanwhile.",
		"sluice backup monday.tar",
		"sluice backup - --server https://broker:8686 --user admin | zstd > monday.tar.zst")
}

// archiveSummary is the result of a backup or a restore.
type archiveSummary struct {
	File    string    `json:"file"`
	Data    string    `json:"data,omitempty"`
	Taken   time.Time `json:"taken"`
	Release string    `json:"release"`
	Bytes   int64     `json:"bytes"`
}

func summarizeArchive(file string, m engine.BackupManifest) archiveSummary {
	return archiveSummary{File: file, Taken: m.Taken, Release: m.Release, Bytes: m.Size()}
}

func (b *backupCommand) Run(ctx context.Context, t *terminal) error {
	var manifest engine.BackupManifest
	download := func(w io.Writer) (err error) {
		manifest, err = b.download(ctx, t, w)
		return err
	}
	switch {
	case b.File != "-":
		if err := writeWholeFile(b.File, b.Force, download); err != nil {
			return err
		}
		return show(t, b.format, summarizeArchive(b.File, manifest), func(p *page) {
			p.linef("Backed up %s to %s, and verified it.", showBytes(manifest.Size()), b.File)
		})
	case b.JSON:
		return usagef("standard output cannot take both the backup and --json")
	case isTerminal(t.out):
		return usagef("a backup is not text; name a file, or redirect standard output")
	}
	return download(t.out)
}

// download verifies the bytes that it writes.
func (b *backupCommand) download(ctx context.Context, t *terminal, w io.Writer) (none engine.BackupManifest, err error) {
	broker, err := b.connect(ctx, t)
	if err != nil {
		return none, err
	}
	reply, err := broker.Open(ctx, http.MethodGet, "/backup", nil)
	if err != nil {
		return none, err
	}
	defer func() { _ = reply.Close() }() // only read
	bar := t.progress("Backing up", 0, showBytes)
	defer bar.finish()
	archive, err := engine.ReadBackup(io.TeeReader(reply, io.MultiWriter(w, bar)))
	if err == nil {
		bar.set(0, archive.Manifest.Size())
		err = archive.Verify()
	}
	switch {
	case err == nil:
		return archive.Manifest, nil
	case ctx.Err() != nil:
		return none, ctx.Err()
	case errors.Is(err, engine.ErrBadBackup):
		return none, fmt.Errorf("%w. If the broker gave up, as it does on finding damage, its log says why", err)
	}
	return none, err
}
