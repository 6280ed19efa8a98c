package suite

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// A record is a line of a results file. It holds samples and no verdicts, so
// that a file is always judged against the current targets.
type record struct {
	Case     string
	Outcomes []outcome
}

// AppendTo adds the result to a file of JSON lines.
func (r Result) AppendTo(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(record{r.Name, r.outcomes}), f.Close())
}

// Load returns the file's last result for each case that has one, in the order of the cases.
func Load(path string, cases []Case) ([]Result, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	results := make([]Result, len(cases))
	for lines, n := json.NewDecoder(f), 1; ; n++ {
		var line record
		if err := lines.Decode(&line); errors.Is(err, io.EOF) {
			return slices.DeleteFunc(results, func(r Result) bool { return r.Name == "" }), nil
		} else if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, n, err)
		}
		i := slices.IndexFunc(cases, func(c Case) bool { return c.Name == line.Case })
		if i < 0 {
			return nil, fmt.Errorf("%s:%d: no case is named %q", path, n, line.Case)
		}
		results[i] = Result{cases[i], line.Outcomes}
	}
}
