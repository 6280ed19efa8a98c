package cli

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// configFile is a flag that names a TOML file, whose keys are the other flags.
type configFile string

// BeforeResolve is kong's hook for adding a source of values.
func (configFile) BeforeResolve(ctx *kong.Context) error {
	var path configFile
	known := make(map[string]*kong.Flag)
	for _, flag := range ctx.Flags() {
		if value, ok := ctx.FlagValue(flag).(configFile); ok {
			path = value
		} else if flag.Name != "help" && flag.Name != "version" {
			known[flag.Name] = flag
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

// readConfig gives each value as it would be written for its flag.
func readConfig(path string, known map[string]*kong.Flag) (map[string]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			return nil, fmt.Errorf("%s:%d:%d: %w (the file must be TOML in UTF-8)", path, line, column, err)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Only the parser knows on which line a key is.
	var parser unstable.Parser
	values := make(map[string]string)
	for parser.Reset(text); parser.NextExpression(); {
		parts := parser.Expression().Key()
		parts.Next()
		key, line := string(parts.Node().Data), parser.Shape(parts.Node().Raw).Start.Line
		if known[key] == nil {
			return nil, fmt.Errorf("%s:%d: %.40q is not a setting; there are %s", path, line, key, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if values[key], err = flagText(known[key], document[key]); err != nil {
			return nil, fmt.Errorf("%s:%d: %s %w", path, line, key, err)
		}
	}
	return values, nil
}

func flagText(flag *kong.Flag, value any) (string, error) {
	items, isList := value.([]any)
	if !isList || !flag.IsSlice() {
		items = []any{value}
	}
	var texts []string
	for _, item := range items {
		switch item.(type) {
		case string, bool, int64:
			texts = append(texts, fmt.Sprint(item))
		default:
			if flag.IsSlice() {
				return "", errors.New("takes a list of strings")
			}
			return "", errors.New("takes a string, a whole number, true or false")
		}
	}
	text := strings.Join(texts, ",")
	if flag.Enum != "" && !flag.EnumMap()[text] {
		return "", fmt.Errorf("takes one of %s", strings.Join(flag.EnumSlice(), ", "))
	}
	scan := kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: text})
	if err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: scan}, reflect.New(flag.Target.Type()).Elem()); err != nil {
		return "", fmt.Errorf("is wrong: %w", err)
	}
	return text, nil
}
