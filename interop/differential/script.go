// Package differential sends the same scripts to Redis and to Sluice and
// compares every reply. Scripts are generated from a seed or read from testdata.
//
// A generated script must get the same replies whenever it runs. Each family of
// commands therefore says which of its commands depend on timing, and which
// parts of its replies may differ; everything else is compared exactly.
package differential

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

// An action is what a step does, spelled as in a script. README.md has the syntax.
type action string

const (
	call       action = ""           // send a command and take its reply
	pipe       action = "|"          // the same, in one write with this client's next step
	block      action = "&"          // send a command and wait until it has blocked
	send       action = ">"          // send a command and leave its replies
	receive    action = "<"          // take the next reply, or the next args[0] in any order
	hangUp     action = "close"      // close this client's connection
	blocked    action = "blocked"    // wait until exactly args[0] clients are blocked
	subscribed action = "subscribed" // wait until channel args[0] has exactly args[1] subscribers
	restart    action = "restart"    // stop Sluice cleanly, start it, reconnect
	crash      action = "crash"      // kill Sluice, start it, reconnect
	titleTag          = "== "
)

type step struct {
	client string
	action action
	args   wire.Command
}

type script []step

type titledScript struct {
	title  string
	script script
}

var (
	bareWord = regexp.MustCompile(`^[!#-~]+$`)
	word     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)
	blobWord = regexp.MustCompile(`^blob:(\d+):(\d+)$`)
)

func (s step) String() string {
	words := []string{s.client, string(s.action)}
	line := strings.TrimSpace(strings.Join(words, " "))
	for _, arg := range s.args {
		if !bareWord.MatchString(arg) {
			arg = strconv.Quote(arg)
		}
		line += " " + arg
	}
	return line
}

func (s script) String() string {
	var text strings.Builder
	for _, step := range s {
		fmt.Fprintln(&text, step)
	}
	return text.String()
}

func parseScripts(text string) ([]titledScript, error) {
	var scripts []titledScript
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if title, ok := strings.CutPrefix(line, titleTag); ok {
			scripts = append(scripts, titledScript{title: title})
			continue
		}
		if len(scripts) == 0 {
			return nil, fmt.Errorf("%q comes before the first title", line)
		}
		step, err := parseStep(line)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", line, err)
		}
		last := &scripts[len(scripts)-1]
		last.script = append(last.script, step)
	}
	return scripts, nil
}

func parseStep(line string) (step, error) {
	words := word.FindAllString(line, -1)
	for i, w := range words {
		if w[0] == '"' {
			var err error
			if words[i], err = strconv.Unquote(w); err != nil {
				return step{}, err
			}
		}
	}
	first := action(words[0])
	switch {
	case first == restart, first == crash, first == blocked && len(words) == 2, first == subscribed && len(words) == 3:
		return step{action: first, args: words[1:]}, nil
	case len(words) < 2 || len(words[0]) != 1:
		return step{}, fmt.Errorf("want a client's letter and a command")
	}
	switch second := action(words[1]); second {
	case pipe, block, send, receive, hangUp:
		return step{client: words[0], action: second, args: words[2:]}, nil
	default:
		return step{client: words[0], args: words[1:]}, nil
	}
}

// blob is the short word that stands for size random bytes in a script.
func blob(seed, size int) string { return fmt.Sprintf("blob:%d:%d", seed, size) }

func expandBlob(arg string) string {
	match := blobWord.FindStringSubmatch(arg)
	if match == nil {
		return arg
	}
	var seed [32]byte
	copy(seed[:], match[1])
	size, _ := strconv.Atoi(match[2])
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(data) // never fails
	return string(data)
}
