package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/internal/engine"
)

func TestCheckDoesNotTakeANodesLogForDamage(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"LOCK", engine.ClusterFile} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runLive(t, nil, exitUsage, "cluster recover", "check", dir)
}
