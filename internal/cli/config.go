package cli

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
)

// configFile is a flag that names a TOML file, whose keys are the other flags.
type configFile string

// BeforeResolve is kong's hook for adding a source of values.
func (configFile) BeforeResolve(ctx *kong.Context) error {
	var path configFile
	var known []string
	for _, flag := range ctx.Flags() {
		if value, ok := ctx.FlagValue(flag).(configFile); ok {
			path = value
		} else if flag.Name != "help" && flag.Name != "version" {
			known = append(known, flag.Name)
		}
	}
	if path == "" {
		return nil
	}
	values, err := readConfig(string(path), known)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		value, given := values[flag.Name]
		if inEnvironment := slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }); inEnvironment || !given {
			return nil, nil
		}
		return value, nil
	}))
	return nil
}

func readConfig(path string, known []string) (map[string]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var document map[string]any
	if err := toml.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &document); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			return nil, fmt.Errorf("%s:%d:%d: %w (the file must be TOML in UTF-8)", path, line, column, err)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	values := make(map[string]string)
	for _, key := range slices.Sorted(maps.Keys(document)) {
		if !slices.Contains(known, key) {
			return nil, fmt.Errorf("%s: %.40q is not a setting; there are %s", path, key, strings.Join(known, ", "))
		}
		switch value := document[key].(type) {
		case string, bool, int64:
			values[key] = fmt.Sprint(value)
		default:
			return nil, fmt.Errorf("%s: %s takes a string, a whole number, true or false", path, key)
		}
	}
	return values, nil
}
